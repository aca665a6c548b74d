import multiprocessing
import shutil
import signal
import sys
from types import SimpleNamespace

import pytest
import torch

import rrdata
from rrdata import InputError, make_loader

RECIPE = rrdata.train_recipe(crop=128)


def with_little_shared_memory():
    shutil.disk_usage = lambda _: SimpleNamespace(free=100_000)


def with_shared_memory_taken_meanwhile():
    def refuse(_):
        raise RuntimeError("unable to allocate shared memory")

    torch.Tensor.share_memory_ = refuse


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/shm")
@pytest.mark.parametrize("shortage", [None, with_little_shared_memory, with_shared_memory_taken_meanwhile])
def test_batches_come_through_shared_memory_or_else_the_same_without_it(demo, shortage):
    loader = make_loader(demo, RECIPE, 2, workers=1, on_worker_start=shortage)
    for batch, expected in zip(loader, make_loader(demo, RECIPE, 2), strict=True):
        assert batch.images.is_shared() == (shortage is None)
        assert batch.images.stride() == expected.images.stride()
        assert torch.equal(batch.images, expected.images)
        assert torch.equal(batch.heatmaps, expected.heatmaps)
    loader.close()


@pytest.mark.filterwarnings("ignore:Got pickle error", "error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("method", sorted(set(multiprocessing.get_all_start_methods()) - {"fork"}))
def test_a_lambda_that_cannot_reach_the_workers_gets_advice(demo, method):
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(method, force=True)
    try:
        with pytest.raises(InputError, match=rf"start by {method}.*<lambda>.*top of a module"):
            list(make_loader(demo, lambda sample, rng: sample, workers=1))
    finally:
        multiprocessing.set_start_method(before, force=True)


def ignore_sigterm():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def test_closing_ends_the_workers_of_a_half_read_pass_and_the_loader_starts_again(demo):
    others = set(multiprocessing.active_children())
    loader = make_loader(demo, RECIPE, 2, workers=1, on_worker_start=ignore_sigterm)
    epoch = iter(loader)
    next(epoch)
    (worker,) = set(multiprocessing.active_children()) - others
    loader.close()
    assert not worker.is_alive()
    assert len(list(loader)) == 3
    loader.close()
