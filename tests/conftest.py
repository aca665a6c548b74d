import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import rrdata
from rrdata.demo.dataset import write_demo

# Most tests compare bits or patch this process, so only benchmarks/gpu.py lets them see a GPU.
if not os.environ.get("RRNET_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RRDATA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RRDATA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def demo_root(tmp_path_factory):
    """Six training and three validation scenes. Do not change them: use `own_root`."""
    root = tmp_path_factory.mktemp("data") / "streets"
    write_demo(root, train=6, val=3)
    return root


@pytest.fixture
def own_root(demo_root, tmp_path):
    return Path(shutil.copytree(demo_root, tmp_path / "own"))


@pytest.fixture(scope="session")
def demo(demo_root):
    return rrdata.open_dataset(demo_root)


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("RRNET_SHARED"):
        pytest.skip("RRNET_SHARED does not name the folder of real data")
    return Path(os.environ["RRNET_SHARED"])


@pytest.fixture(scope="session")
def full_size_root(shared, tmp_path_factory):
    """All of VisDrone's annotations, with grey images."""
    root = tmp_path_factory.mktemp("full")
    runpy.run_path(str(shared / "visdrone" / "expand.py"))["expand"](root)
    return root
