import torch

from rrtrain.model.losses import focal_loss


def test_unlabelled_cells_are_not_taught_as_background():
    logits, unlabelled = torch.zeros(1, 2, 2, 2, requires_grad=True), torch.eye(2, dtype=torch.bool)[None]
    focal_loss(logits, torch.zeros(1, 2, 2, 2), unlabelled).backward()
    assert torch.equal(logits.grad == 0, unlabelled[:, None].expand_as(logits))
