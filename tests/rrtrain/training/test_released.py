"""What each release stored must go on working."""

import json
import shutil
import tomllib

import numpy as np
import pytest

import rrtrain
from rrdata.loading import flatten
from rrtrain.config import read_overrides, resolve
from tests.rrtrain.runs import last, records
from tests.support import invoke, invoke_json


@pytest.fixture(scope="module")
def releases(shared):
    folders = sorted(path for path in (shared / "released").iterdir() if path.is_dir())
    assert folders
    return folders


def command(shared, release, out, steps):
    options = (release / "options.txt").read_text().split()
    return ["rrtrain", "run", shared / "visdrone", "--steps", steps, *options, "--out", out]


def test_a_released_run_finds_the_same_boxes(shared, releases):
    for release in releases:
        expected = json.loads((release / "expected.json").read_text())
        (image,) = (shared / "visdrone").glob(f"*val/images/{expected['image']}.jpg")
        found = rrtrain.load(release / "run", "cpu", {"run.precision": "fp32"}).predict(image)
        assert np.abs(found.boxes[:10] - expected["boxes"]).max() <= 0.05
        assert found.scores[:10] == pytest.approx(expected["scores"], abs=1e-3)
        assert found.labels[:10].tolist() == expected["labels"]


def test_a_released_config_file_is_read_whole(releases):
    for release in releases:
        file = release / "run/config.toml"
        read = flatten(resolve(read_overrides(file, []), "base").model_dump(mode="json"))
        for key, value in flatten(tomllib.loads(file.read_text())).items():
            assert key == "version" or read[key] == (None if value == "none" else value), key


@pytest.mark.slow
def test_a_released_run_evaluates_as_it_did(shared, releases):
    for release in releases:
        stored = json.loads((release / "run/scores.json").read_text())
        scores = invoke_json("rrtrain", "eval", release / "run", shared / "visdrone")
        assert scores["AP50"] == pytest.approx(stored["AP50"], rel=0.05)  # the precision depends on the CPU


@pytest.mark.slow
def test_a_released_run_serves_as_init(shared, releases, tmp_path):
    for release in releases:
        words = command(shared, release, tmp_path / release.name, 1)
        words[2] /= "VisDrone2019-DET-train"
        count = len(last(release / "run")["weights"])
        output = invoke(*words, "--init", release / "run").output
        assert f"loaded {count} of the model's {count + 4} " in output  # it had no layers for rescoring


@pytest.mark.slow
def test_a_released_run_resumes_under_its_own_settings(shared, releases, tmp_path):
    for release in releases:
        out = tmp_path / release.name
        out.mkdir()
        for file in (release / "run").iterdir():
            shutil.copyfile(file, out / file.name)  # without its read-only mode
        before, logged = last(out), records(out, "train")
        steps = before["step"] + 2
        output = invoke(*command(shared, release, out, steps)).output
        changed = {line.split(":")[0] for line in output.splitlines() if line.startswith("changed ")}
        assert changed == {"changed train.steps", "changed data path"}
        after = flatten(last(out)["config"])
        assert last(out)["step"] == steps
        for key, value in flatten(before["config"]).items():
            assert key in ("version", "train.steps") or after[key] == value, key
        *kept, newest = records(out, "train")
        assert kept == logged
        assert newest["loss"] < 1.3 * logged[-1]["loss"]
