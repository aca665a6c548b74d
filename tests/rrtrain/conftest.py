import os
from pathlib import Path

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from tests.rrtrain.runs import train


@pytest.fixture(scope="session")
def trained(demo_root, tmp_path_factory):
    """A finished run that is just good enough to find some objects. Do not change it."""
    out = tmp_path_factory.mktemp("trained") / "run"
    train(demo_root, out, 90, "train.batch=4", "train.lr=0.01", "recipe.crop=128", "run.validate_every=45")
    return out


@pytest.fixture
def child_environment(monkeypatch):
    """For the processes that a test starts: one thread each, and this checkout's code."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)


@pytest.fixture
def _fake_cuda_works():
    try:
        with FakeTensorMode():
            torch.empty(2, device="cuda:0")[0]
    except RuntimeError, AssertionError:
        pytest.skip("this torch needs a real driver even for fake CUDA tensors")
