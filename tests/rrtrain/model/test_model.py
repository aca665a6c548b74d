import math

import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torchvision.ops import batched_nms

import rrdata
from rrdata import InputError
from rrtrain.config.resolving import read_overrides, resolve
from rrtrain.config.settings import ProposalSettings
from rrtrain.model import deltas, losses
from rrtrain.model.heads import OffsetHead
from rrtrain.model.proposals import survivors
from rrtrain.model.rrnet import RRNet
from rrtrain.model.targets import box_targets
from rrtrain.runtime.ranks import Ranks
from rrtrain.training.batching import split_batch
from rrtrain.training.learner import Learner
from tests.rrtrain.runs import SMALL
from tests.support import painted


def small_config(**changes):
    return resolve(read_overrides(None, [f"{key}={value}" for key, value in SMALL.items()]) | changes, "tiny")


def random_boxes(*shape):
    torch.manual_seed(0)
    corners = torch.rand(*shape, 2) * 8
    return torch.cat([corners, corners + 10 + 3 * torch.rand(*shape, 2)], dim=-1)


def test_the_offset_head_equals_its_dense_form():
    head, features = OffsetHead(3, 8), torch.randn(2, 3, 4, 5)
    hidden = functional.conv2d(
        features, head.hidden.weight.view(8, 3, 3, 3).permute(0, 3, 1, 2), head.hidden.bias, padding=1
    )
    expected = head.offset(hidden.relu().flatten(2).transpose(1, 2))
    assert torch.allclose(head(features, torch.arange(20).expand(2, -1)), expected, atol=1e-5)


def test_decoding_inverts_encoding():
    proposals, targets = random_boxes(2, 9)
    assert torch.allclose(deltas.decode(proposals, deltas.encode(proposals, targets)), targets, atol=1e-4)
    expected = [0.5, 0, math.log(2), 0]
    assert deltas.encode(
        torch.tensor([0.0, 0, 9, 9]), torch.tensor([0.0, 0, 19, 9])
    ).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["class", "agnostic"])
def test_a_batch_is_suppressed_as_each_image_alone_would_be(kind):
    boxes, scores, labels = (
        random_boxes(3, 40),
        torch.rand(3, 40).sort(descending=True)[0],
        torch.randint(3, (3, 40)),
    )
    kept = survivors(boxes, scores, labels, ProposalSettings(nms=kind))
    for image in range(3):
        expected = boxes[
            image, batched_nms(boxes[image], scores[image], labels[image] * (kind == "class"), 0.7)
        ]
        assert len(expected) < 40
        assert torch.equal(kept.boxes[image, kept.valid[image]], expected)
        assert len(kept.boxes[image].unique(dim=0)) == len(expected)


def test_soft_suppression_lowers_scores_instead():
    boxes, labels = torch.tensor([[[0.0, 0, 9, 9]] * 2]), torch.zeros(1, 2, dtype=torch.long)
    kept = survivors(boxes, torch.tensor([[0.9, 0.8]]), labels, ProposalSettings(nms="soft"))
    assert kept.scores[kept.valid].tolist() == pytest.approx([0.9, 0.8 * math.exp(-2)])


def test_the_focal_loss_is_the_papers():
    logits, target = torch.linspace(-12, 12, 50), torch.tensor([1, 0, 0.5, 0.9, 1] * 10)
    p = logits.double().sigmoid().clamp(1e-4, 1 - 1e-4)
    terms = torch.where(target == 1, -((1 - p) ** 2) * p.log(), -((1 - target) ** 4) * p**2 * (1 - p).log())
    assert losses.focal_loss(logits, target).item() == pytest.approx(terms.sum().item() / 20, rel=1e-5)


def test_with_no_reach_the_box_targets_are_the_batchs_own():
    batch = rrdata.collate([painted([[8, 8, 30, 31]], [0], size=(64, 32)), painted([], [], size=(64, 32))])
    expected = batch.indices, batch.sizes, batch.offsets, batch.valid.float()
    assert all(map(torch.equal, box_targets(batch, reach=0), expected, strict=True))


def test_every_cell_in_reach_points_at_the_same_box():
    boxes = [[0, 0, 3, 5], [20, 8, 45, 19], [58, 27, 64, 32]]
    batch = rrdata.collate([painted(boxes, [0] * 3, size=(64, 32)), painted([], [], size=(64, 32))])
    cells, sizes, offsets, weights = (field[0].unflatten(0, (3, 9)) for field in box_targets(batch, reach=1))
    centres = torch.stack([cells % 16, cells // 16], dim=-1) + offsets
    errors = 4 * torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1) - torch.tensor(boxes)[:, None]
    assert errors[weights > 0].abs().max() < 1e-4
    assert (weights > 0).sum(dim=1).tolist() == [4, 9, 4]
    assert weights.sum(dim=1).tolist() == pytest.approx([1, 1, 1])
    assert weights.argmax(dim=1).tolist() == [4, 4, 4]
    assert not box_targets(batch, reach=1).weights[1].any()


def test_refinement_is_averaged_within_an_image_and_then_over_the_batch():
    proposals = torch.tensor([[0.0, 0, 9, 9], [0, 0, 9, 9], [50, 50, 60, 60]]).expand(2, -1, -1)
    truth = torch.tensor([[[1.0, 0, 10, 9]], [[0, 0, 0, 0]]])
    loss = losses.refine_loss(
        torch.zeros(2, 3, 4), proposals, torch.ones(2, 3, dtype=torch.bool), truth, beta=1
    )
    assert loss.item() == pytest.approx(0.5 * 0.1**2 / 4 / 2)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("logit", [-20, 20])
@pytest.mark.parametrize("boxes", [[], [[8, 8, 30, 30]]])
def test_losses_and_gradients_are_finite_at_extreme_logits(dtype, logit, boxes):
    config, batch = small_config(), rrdata.collate([painted(boxes, [0] * len(boxes), size=(64, 64))] * 2)
    model = RRNet(10, config.model, config.proposals)
    targets = box_targets(batch, reach=1)
    torch.nn.init.constant_(model.dense.heads[0].heatmap.bias, logit)
    with torch.autocast("cpu", dtype):
        outputs = model(batch.images, targets.cells)
    assert (outputs.logits[0].abs() > 15).all()
    total = losses.rrnet_losses(outputs, batch, targets, log_sizes=True, refine_beta=1).sum()
    total.backward()
    assert total.isfinite()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


@pytest.mark.parametrize(
    "backbone", ["test_convnext", "test_vit", "mobilenetv3_small_050", "swin_tiny_patch4_window7_224"]
)
def test_any_timm_feature_backbone_gives_stride_four(backbone):
    config = small_config(**{"model.backbone": backbone})
    model = RRNet(3, config.model, config.proposals)
    (maps,) = model.dense(torch.zeros(2, 3, 64, 128))
    assert maps.logits.shape == (2, 3, 16, 32)
    (maps.logits.sum() + maps.sizes.sum()).backward()
    assert all(p.grad is not None for p in model.dense.parameters() if p.requires_grad)


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        ("resnet188", "did you mean resnet18"),
        ("hf-hub:a/resnet18", "no model"),
        ("resnet18.nope", "cannot be used"),
    ],
)
def test_a_wrong_backbone_name_is_refused(backbone, message):
    config = small_config(**{"model.backbone": backbone})
    with pytest.raises(InputError, match=message):
        RRNet(3, config.model, config.proposals)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["tiny", "base", "paper"])
def test_the_dense_network_compiles_with_no_graph_break(preset):
    config = resolve({"model.pretrained": False}, preset)
    dense = RRNet(10, config.model, config.proposals).dense
    torch.compiler.reset()
    with torch.autocast("cpu", torch.bfloat16):
        maps = torch.compile(dense, fullgraph=True, dynamic=False, backend="eager")(
            torch.randn(2, 3, 128, 128)
        )
    assert maps[-1].logits.shape == (2, 10, 32, 32)


def test_a_step_reads_no_value_back_from_the_device_but_in_nms():
    config, called = small_config(), []
    learner = Learner(
        RRNet(10, config.model, config.proposals),
        config,
        split_batch(config.train, 1),
        9,
        Ranks(torch.device("cpu")),
    )
    batch = rrdata.collate([painted([[8, 8, 30, 30]], [0], size=(64, 64))] * 2)

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            masked = (
                "index" in function.__name__
                and isinstance(args[1], list)
                and any(getattr(i, "dtype", None) == torch.bool for i in args[1])
            )
            called.append("nonzero" if masked else function.__name__.split(".")[0])
            return function(*args, **kwargs or {})

    with Recorder():
        learner.step(5, iter([batch]))
    assert called.count("nms") == 1
    assert not {"_local_scalar_dense", "nonzero", "masked_select", "_unique2"} & set(called)
