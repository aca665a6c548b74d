"""The examples and the manual's code, against the real libraries."""

import math
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from rrdata.demo.dataset import write_demo

ROOT = Path(__file__).parents[3]
# Ends the process at any attempt to use the network, since libraries swallow a mere exception.
RUN_OFFLINE = """
import os, runpy, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "http.client.connect"):
        print("tried the network:", arguments, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(watch)
sys.path.insert(0, os.path.dirname(sys.argv[1]))
runpy.run_path(sys.argv.pop(), run_name="__main__")
"""


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    """So that the demo is drawn once."""
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(
    ("library", "steps"),
    [("arrays", 0), ("albumentations", 0), ("torchvision", 3), ("transformers", 3), ("ultralytics", 0)],
)
def test_the_example_pastes_and_leaves_nothing_behind(library, steps, shared_cache, tmp_path):
    if library != "arrays" and find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    environment = os.environ | {
        "RRDATA_CACHE": str(shared_cache),
        "HOME": str(tmp_path),
        "OMP_NUM_THREADS": "1",
    }
    before = set(tmp_path.rglob("*"))
    script = ROOT / "examples" / f"with_{library}.py"
    done = subprocess.run(
        [sys.executable, "-c", RUN_OFFLINE, script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

    pasted = [int(count) for count in re.findall(r"(\d+) pasted", done.stdout)]
    assert pasted
    assert all(pasted)
    losses = re.findall(r"step \d: loss (\S+),", done.stdout)
    assert sum(math.isfinite(float(loss)) for loss in losses) == steps
    assert re.findall(r"(\d+) lost", done.stdout) == ["0"] * (steps if library == "transformers" else 0)
    assert set(tmp_path.rglob("*")) == before


def test_the_manuals_code_runs(ultralytics, tmp_path, monkeypatch):
    pytest.importorskip("albumentations")
    pytest.importorskip("transformers")
    write_demo(tmp_path / "VisDrone", train=3, val=0)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "other-detectors.md").read_text(), re.DOTALL)
    setup, *recipes = blocks
    for recipe in recipes:
        exec(setup + recipe, {})
    (albumentations,) = (recipe for recipe in recipes if "BboxParams" in recipe)
    exec(setup + "boxes[0, :2], boxes[1, 2] = -1e-3, image.shape[1] + 0.3\n" + albumentations, {})
    (trainer,) = (block[block.index("class ") :] for block in recipes if "DetectionTrainer" in block)
    assert trainer in (ROOT / "examples" / "fillduck_trainer.py").read_text()
