import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.nn import functional

import rrdata
from rrdata import InputError
from rrtrain.config import ModelSettings, ProposalSettings
from rrtrain.model import RRNet, decode_heatmaps, folded
from rrtrain.model.decoding import at_cells, local_maxima
from rrtrain.model.heads import DenseHeads
from tests.support import painted


@pytest.mark.parametrize(("stride", "log_sizes"), [(4, False), (8, True)])
def test_targets_decode_to_the_boxes_that_made_them(stride, log_sizes):
    boxes = [[3, 2, 12, 15], [30, 8, 55, 19], [80, 41, 96, 64]]
    samples = [painted(boxes, [0, 3, 7], size=(96, 64)), painted([], [], size=(96, 64))]
    batch = rrdata.collate(samples, rrdata.HeatmapTargets(stride=stride))
    sizes, offsets = torch.ones(2, 2, 2, *batch.heatmaps.shape[2:])
    sizes[0].flatten(1)[:, batch.indices[0]] = batch.sizes[0].T
    offsets[0].flatten(1)[:, batch.indices[0]] = batch.offsets[0].T
    logits = batch.heatmaps.logit(1e-4).requires_grad_()
    sizes = sizes.log() if log_sizes else sizes

    found, nothing = decode_heatmaps(logits, sizes, offsets, stride=stride, log_sizes=log_sizes)
    assert sorted(found.labels) == [0, 3, 7]
    np.testing.assert_allclose(found.boxes[found.labels.argsort()], boxes, atol=1e-3)
    assert nothing.boxes.shape == (0, 4)
    every_cell, _ = decode_heatmaps(logits, sizes, offsets, count=4, min_score=0, peaks_only=False)
    assert len(every_cell.scores) == 4
    assert (np.diff(every_cell.scores) <= 0).all()
    with pytest.raises(InputError, match="expected"):
        decode_heatmaps(logits, batch.sizes, batch.offsets)


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 99))
def test_local_maxima_are_those_of_max_pooling(height, width, seed):
    logits = torch.randint(-3, 3, (2, 2, height, width), generator=torch.manual_seed(seed)).float()
    assert torch.equal(local_maxima(logits).isfinite(), logits == functional.max_pool2d(logits, 3, 1, 1))


@pytest.mark.parametrize("strip", [1, 5])
def test_sizes_at_cells_equal_the_dense_map(strip):
    heads, features = DenseHeads(3, 2, ModelSettings(width=16, strip=strip)), torch.randn(2, 3, 4, 5)
    cells = torch.randperm(20).expand(2, -1)
    assert torch.allclose(heads.sizes_at(features, cells), at_cells(heads(features)[1], cells), atol=1e-5)


@pytest.mark.parametrize(
    ("backbone", "all_fold"),
    [("resnet10t", True), ("test_resnet", True), ("test_convnext", True), ("mobilenetv3_small_050", False)],
)
@torch.no_grad()
def test_folding_changes_neither_the_outputs_nor_the_original(backbone, all_fold):
    torch.manual_seed(0)
    model = RRNet(3, ModelSettings(backbone=backbone, width=16), ProposalSettings()).eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for values in (module.weight, module.bias, module.running_mean, module.running_var):
                values.uniform_(0.5, 1)
    before, images = (
        {key: value.clone() for key, value in model.state_dict().items()},
        torch.randn(1, 3, 64, 96),
    )
    fast = folded(model)
    torch.testing.assert_close(fast.dense(images), model.dense(images), atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(dict(model.state_dict()), before, atol=0, rtol=0)
    assert any(isinstance(module, torch.nn.BatchNorm2d) for module in fast.modules()) != all_fold


@torch.no_grad()
def test_a_convolution_whose_own_output_is_a_feature_is_not_folded():
    body, images = (
        timm.create_model("ghostnet_050", features_only=True, out_indices=[0]).eval(),
        torch.randn(1, 3, 8, 8),
    )
    body.bn1 = torch.nn.BatchNorm2d(body.conv_stem.out_channels).eval()
    body.bn1.bias.fill_(1)
    torch.testing.assert_close(folded(body)(images), body(images))


@pytest.mark.skipif(torch.version.cuda is None, reason="fake CUDA tensors need a CUDA build of torch")
@pytest.mark.usefixtures("_fake_cuda_works")
@pytest.mark.filterwarnings("ignore:Accessing the data pointer", "ignore:`create_unbacked")
@torch.no_grad()
def test_detecting_in_a_batch_leaves_no_tensor_on_the_cpu():
    model = folded(
        RRNet(3, ModelSettings(backbone="test_resnet", width=16, strip=1), ProposalSettings()).eval()
    )
    with FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv(), static_shapes=True):
        for module in model.modules():
            for name, tensor in list(module.named_parameters(recurse=False)):
                setattr(module, name, torch.nn.Parameter(torch.empty(tensor.shape, device="cuda:0")))
        images = torch.empty(2, 3, 64, 96, dtype=torch.uint8, device="cuda:0")
        found = model.detect(images, torch.empty(2, 4, dtype=torch.long, device="cuda:0"), True, 0.01)
    assert [(field.device.type, *field.shape[:2]) for field in found] == [("cuda", 2, 3 * 16 * 24)] * 5


@pytest.mark.parametrize("size", [(2, 2), (12, 18), (11, 18), (12, 7)])
def test_the_quicker_pooling_is_exact(size):
    pool, x = (
        torch.nn.MaxPool2d(3, 2, 1),
        torch.randn(2, 5, *size, generator=torch.Generator().manual_seed(0)),
    )
    quick = folded(torch.nn.Sequential(pool))
    assert type(quick[0]) is not type(pool)
    assert torch.equal(quick(x), pool(x))


@torch.no_grad()
def test_rescoring_changes_the_final_scores_of_each_class_and_not_stage_ones():
    torch.manual_seed(0)
    model = RRNet(2, ModelSettings(backbone="test_resnet", width=16, rescore=True), ProposalSettings()).eval()
    model.refine.quality.weight.zero_()
    model.refine.quality.bias.copy_(torch.tensor([0.9, 0.1]).logit())
    images = torch.randint(256, (1, 3, 64, 96), dtype=torch.uint8)
    found = model.detect(images, torch.tensor([[0, 0, 96, 64]]), True, 0.01)
    assert set(found.labels[found.scores > 0].tolist()) == {0, 1}
    torch.testing.assert_close(
        found.scores, found.stage1_scores**0.4 * torch.tensor([0.9, 0.1])[found.labels] ** 0.6
    )
