import torch

from rrtrain.model.losses import focal_loss, quality_loss


def test_unlabelled_cells_are_not_taught_as_background():
    logits, unlabelled = torch.zeros(1, 2, 2, 2, requires_grad=True), torch.eye(2, dtype=torch.bool)[None]
    focal_loss(logits, torch.zeros(1, 2, 2, 2), unlabelled).backward()
    assert torch.equal(logits.grad == 0, unlabelled[:, None].expand_as(logits))


def test_a_box_is_taught_its_fit_in_its_objects_class_alone():
    truth, labels = torch.tensor([[[0.0, 0, 100, 10], [0, 0, 0, 0]]]), torch.tensor([[1, 0]])
    boxes = torch.tensor([[[0.0, 0, right, 10] for right in (95, 65, 30, 95)]])
    logits = torch.zeros(1, 4, 2, requires_grad=True)
    quality_loss(logits, boxes, torch.tensor([[True, True, True, False]]), truth, labels).backward()
    wanted = 0.5 - 3 * logits.grad[0]  # the gradient is the score less its target
    torch.testing.assert_close(wanted[:3], torch.tensor([[0, 1.0], [0, 0.5], [0, 0]]))
    assert not logits.grad[0, 3].any()
