"""The fast path on the default device: a GPU if there is one, and otherwise the CPU under autocast."""

import math

import pytest
import torch

import rrdata
import rrtrain
from rrtrain.runtime import hardware
from tests.rrtrain.runs import last, records, train

pytestmark = pytest.mark.slow
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
needs_two_gpus = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


def assert_learned(out):
    losses = [record["loss"] for record in records(out, "train")]
    assert all(map(math.isfinite, losses))
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(("precision", "compiled"), [("bf16", True), ("fp16", False)])
def test_a_run_learns_resumes_and_predicts_in_half_precision(demo, demo_root, tmp_path, precision, compiled):
    settings = [
        f"run.precision={precision}",
        f"run.compile={compiled}",
        "run.log_every=10",
        "train.batch=4",
        "--devices=1",
    ]
    assert ("compiled" in train(demo_root, tmp_path, 30, *settings).output) == compiled
    train(demo_root, tmp_path, 40, *settings)
    assert_learned(tmp_path)
    for device in (hardware.default_device(), "cpu"):
        assert len(rrtrain.load(tmp_path, device).predict(demo[0].image).boxes)


@needs_gpu
def test_prefetched_batches_arrive_whole(demo):
    device, recipe = hardware.default_device(), rrdata.train_recipe()
    loader = rrdata.make_loader(demo, recipe, 2, workers=2)
    sums = [batch.images.sum() for batch in hardware.prefetched(loader.steps(12), device)]
    loader.close()
    assert {each.device for each in sums} == {device}
    assert list(map(int, sums)) == [
        int(batch.images.sum()) for batch in rrdata.make_loader(demo, recipe, 2).steps(12)
    ]


def test_two_compiled_ranks_train(demo_root, tmp_path):
    """As `base` does on several GPUs."""
    settings = ["--devices=2", "run.compile=true", "run.log_every=10"]
    train(demo_root, tmp_path, 30, *settings, *["run.backend=gloo"] * (torch.cuda.device_count() < 2))
    assert any("compiled" in record["text"] for record in records(tmp_path, "note"))
    assert_learned(tmp_path)


@pytest.mark.parametrize(
    "backend", [pytest.param("gloo", marks=needs_gpu), pytest.param("auto", marks=needs_two_gpus)]
)
def test_two_ranks_train_with_sync_batch_norm(demo_root, tmp_path, backend):
    """With gloo the two ranks can share one GPU; "auto" is NCCL."""
    train(
        demo_root,
        tmp_path,
        30,
        "--devices=2",
        f"run.backend={backend}",
        "train.sync_batch_norm=true",
        "run.log_every=10",
    )
    assert any("SyncBatchNorm" in record["text"] for record in records(tmp_path, "note"))
    assert last(tmp_path)["training"]["seen"] == 30 * 4
    assert_learned(tmp_path)
