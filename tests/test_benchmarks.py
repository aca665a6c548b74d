import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

import rrdata
import rrtrain
from benchmarks import ablation
from benchmarks.hold_out import flight_of, hold_out
from tests.rrtrain.runs import SMALL
from tests.support import write_split


@pytest.mark.parametrize("form", ["visdrone", "coco"])
def test_held_out_flights_are_whole_and_keep_their_labels(tmp_path, form):
    names = [f"{flight:07}_{frame}" for flight in range(6) for frame in "ab"]
    write_split(tmp_path / "in/train", {name: f"{at},10,30,30,1,4,0,0" for at, name in enumerate(names)})
    rrdata.export_dataset(tmp_path / "in", tmp_path / form, form)
    hold_out(tmp_path / form, tmp_path / "out")
    val = rrdata.open_dataset(tmp_path / "out", "val")
    assert set(map(flight_of, val.names)) == {"0000000", "0000005"}
    assert [sample.boxes[0, 0] for sample in val] == [0, 1, 10, 11]


@pytest.mark.slow
def test_the_ablation_resumes_and_keeps_its_arms_equal(demo_root, tmp_path):
    def run(*more):
        options = [f"--set={key}={value}" for key, value in SMALL.items()]
        words = [
            str(demo_root),
            "plain",
            "bright:recipe.colour=true",
            f"--out={tmp_path}",
            "--seeds=1",
            "--jobs=2",
        ]
        return CliRunner().invoke(ablation.main, [*words, *options, *more], catch_exceptions=False)

    table = run("--steps=2").stdout
    assert "| bright - plain |" in table
    (tmp_path / "plain-0-results").rename(tmp_path / "plain-0-results.partial")
    again = run("--steps=2")
    assert (again.stdout, again.stderr.count("training ")) == (table, 1)
    assert "was started with" in run("--steps=3").stderr
    config = tmp_path / "plain-0/config.toml"
    config.write_text(config.read_text().replace("ema = ", "ema = 0.5 # "))
    assert "differ in train.ema" in run("--steps=2").stderr


@pytest.mark.slow
@pytest.mark.skipif(find_spec("ultralytics") is None, reason="ultralytics is not installed")
def test_the_small_yolo_trains_on_the_recipe_and_its_results_can_be_scored(demo_root, tmp_path):
    words = [
        demo_root,
        tmp_path / "run",
        tmp_path / "results",
        "--arm=recipe",
        "--steps=1",
        "--no-pretrained",
    ]
    command = [sys.executable, "-m", "benchmarks.small_yolo", *words]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert done.returncode == 0, done.stderr
    assert "4 epochs of 6 at 512 pixels in batches of 8; tested at 960" in done.stdout
    assert "car" in rrtrain.score(tmp_path / "results", rrdata.open_dataset(demo_root, "val")).per_class
