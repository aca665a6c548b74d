import pytest
import torch

import rrdata
from rrtrain.config import read_overrides, resolve
from rrtrain.model import RRNet
from rrtrain.runtime import Ranks
from rrtrain.training.batching import split_batch
from rrtrain.training.learner import Learner
from tests.rrtrain.runs import SMALL
from tests.support import painted


def make_learner(*settings, device="cpu"):
    config = resolve(
        read_overrides(None, [*(f"{key}={value}" for key, value in SMALL.items()), *settings]), "tiny"
    )
    torch.manual_seed(0)
    model = RRNet(10, config.model, config.proposals)
    return Learner(model, config, split_batch(config.train, 1), 10, Ranks(torch.device(device)))


def make_batch():
    return rrdata.collate([painted([[5, 5, 30, 40]], [label], size=(64, 64)) for label in (0, 3)])


def floats(model):
    return torch.cat([each.flatten() for each in model.state_dict().values() if each.is_floating_point()])


@pytest.mark.parametrize(("ema", "decays"), [(0.2, [0, 1 / 11, 2 / 12, 0.2, 0.2]), (0, [0, 0])])
def test_the_average_of_weights_and_statistics_warms_up_to_its_decay(ema, decays):
    learner, expected = make_learner(f"train.ema={ema}"), 0
    for step, decay in enumerate(decays):
        learner.step(step, iter([make_batch()]))
        expected = decay * expected + (1 - decay) * floats(learner.model)
        assert torch.allclose(floats(learner.inference_model()), expected, atol=1e-6)
    assert torch.allclose(floats(learner.model), expected, atol=1e-4) == (ema == 0)


@pytest.mark.parametrize(
    ("precision", "dtype"), [("fp32", torch.float32), ("bf16", torch.bfloat16), ("fp16", torch.float16)]
)
def test_the_network_computes_in_the_chosen_precision_and_only_fp16_scales_the_loss(precision, dtype):
    learner, seen = make_learner(f"run.precision={precision}"), []
    learner.model.dense.heads[0].heatmap.register_forward_hook(lambda *call: seen.append(call[2].dtype))
    result = learner.step(0, iter([make_batch()]))
    assert (seen, result.measures.dtype) == ([dtype], torch.float32)
    assert learner.scaler.is_enabled() == (precision == "fp16")
