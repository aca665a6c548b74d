import copy

import pytest
import torch
from torch import nn

from rrtrain.training.muon import MuonAdamW, orthogonalised


def network():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 32, 1), nn.Conv2d(32, 40, 3), nn.Flatten(), nn.Linear(40, 64), nn.Linear(64, 2)
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def optimiser(model, muon):
    return MuonAdamW(list(model.parameters()), 0.1, muon, torch.float32)


def take(model, optimizer, scaler=None, factor=1.0):
    scaler = scaler or torch.amp.GradScaler("cpu", enabled=False)
    images = torch.randn(80, 3, 3, 3, generator=torch.Generator().manual_seed(0))
    optimizer.zero_grad()
    scaler.scale(model(images).square().mean() * factor).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)
    scaler.update()


def same(first, second):
    return [torch.equal(a, b) for a, b in zip(first.parameters(), second.parameters(), strict=True)]


@pytest.mark.parametrize("shape", [(32, 300), (300, 32)])
def test_singular_values_come_near_one_and_directions_stay(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(2, *shape), full_matrices=False)
    result = orthogonalised(left * torch.logspace(0, -1, 32) @ right)
    within = left.mT @ result @ right.mT
    values = within.diagonal(dim1=1, dim2=2)
    assert 0.6 < values.min() < values.max() < 1.25
    assert torch.allclose(within, values.diag_embed(), atol=1e-3)


def test_only_hidden_matrices_leave_adamws_path():
    plain, mixed = network(), network()
    take(plain, optimiser(plain, muon=False))
    take(mixed, optimiser(mixed, muon=True))
    assert same(plain, mixed) == [True, True, False, True, False, True, True, True]


def test_a_matrix_moves_as_under_torchs_muon():
    if not hasattr(torch.optim, "Muon"):
        pytest.skip("needs torch 2.9")
    torch.manual_seed(0)
    ours, theirs = (nn.Parameter(torch.ones(40, 64)) for _ in range(2))
    options = {
        "lr": 1e-3,
        "weight_decay": 0.1,
        "momentum": 0.9,
        "ns_steps": 3,
        "adjust_lr_fn": "match_rms_adamw",
    }
    optimizers = MuonAdamW([ours], 0.1, True, torch.float32), torch.optim.Muon([theirs], **options)
    for gradient in torch.randn(3, 40, 64):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for each in optimizers:
            each.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 1).norm()  # theirs computes in bf16


def test_an_overflow_changes_neither_weights_nor_momentum():
    clean, hit = network(), network()
    for model, factors in ((clean, [1, 1]), (hit, [1, torch.inf, 1])):
        optimizer, scaler = optimiser(model, muon=True), torch.amp.GradScaler("cpu")
        for factor in factors:
            take(model, optimizer, scaler, factor)
    assert all(same(clean, hit))


def test_a_restored_state_goes_on_alike():
    model = network()
    optimizer = optimiser(model, muon=True)
    take(model, optimizer)
    twin = copy.deepcopy(model)
    restored = optimiser(twin, muon=True)
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    take(model, optimizer)
    take(twin, restored)
    assert all(same(model, twin))


def test_padding_matrices_into_one_batch_changes_no_update():
    shapes = [(32, 32), (32, 96), (80, 32), (80, 32), (32, 40, 3, 3), (48, 32, 1, 1), (64, 48)]
    results = []
    for pad in (False, True):
        torch.manual_seed(0)
        parameters = [nn.Parameter(torch.zeros(shape)) for shape in shapes]
        for parameter in parameters:
            parameter.grad = torch.randn_like(parameter)
        MuonAdamW(parameters, 0.1, True, torch.float32, pad).step()
        results.append(torch.cat([parameter.flatten() for parameter in parameters]))
    assert results[0].std() > 1e-4
    assert torch.allclose(*results, atol=1e-7)
