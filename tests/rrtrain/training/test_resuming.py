import json
import os
import shutil

import psutil
import pytest
import torch
from PIL import Image

from rrtrain.config.presets import PRESETS
from rrtrain.training.folder import RunFolder
from rrtrain.training.learner import Learner
from tests.rrtrain.runs import SMALL, last, records, same_weights, train
from tests.support import invoke, invoke_json, write_split


@pytest.mark.parametrize("with_out", [True, False])
def test_a_resumed_run_keeps_its_own_settings_when_the_preset_changes(
    demo_root, tmp_path, monkeypatch, with_out
):
    monkeypatch.chdir(tmp_path)
    out = tmp_path / ("run" if with_out else "runs/train-tiny")
    command = ["rrtrain", "run", demo_root / "train", *(["--out", out] if with_out else [])]
    invoke(*command, "--steps=1", *(f"--set={key}={value}" for key, value in SMALL.items()))
    before = last(out)["config"]
    monkeypatch.setitem(PRESETS, "tiny", PRESETS["tiny"] | {"train.lr": 0.5, "recipe.on_object": 0.123})
    invoke(*command, "--steps=2", "--set=run.keep=1", "--set=recipe.working_scale=auto")
    before["train"]["steps"], before["run"]["keep"] = 2, 1
    assert last(out)["config"] == before
    assert "Finished 2 steps" in invoke(*command).output


def test_more_epochs_lengthen_a_run_and_another_preset_is_refused(demo_root, tmp_path):
    train(demo_root / "train", tmp_path, 1)
    command = ["rrtrain", "run", demo_root / "train", "--out", tmp_path]
    assert "Finished 3 steps" in invoke(*command, "--set=train.epochs=1").output
    assert "preset: tiny -> base" in invoke(*command, "--preset=base", status=1).output


def break_at_step(patch, number, file):
    take_step = Learner.step

    def breaking(self, step, batches):
        if step == number:
            file.write_bytes(file.read_bytes()[:300])
        return take_step(self, step, batches)

    patch.setattr(Learner, "step", breaking)


def test_a_bad_image_saves_the_run_which_goes_on_exactly_once_it_is_mended(own_root, tmp_path, monkeypatch):
    data, settings = own_root / "train", ["train.batch=4", "train.device_batch=2", "run.workers=0"]
    image = data / "images/train_0002.jpg"
    whole = image.read_bytes()
    with monkeypatch.context() as patch:
        break_at_step(patch, 1, image)
        output = train(data, tmp_path / "broken", 6, *settings, status=1).output
    assert "train_0002.jpg" in output
    assert f"saved at step {last(tmp_path / 'broken')['step']}." in output
    assert 2 <= last(tmp_path / "broken")["step"] < 6
    image.write_bytes(whole)
    for out in ("broken", "whole"):
        train(data, tmp_path / out, 6, *settings)
    assert same_weights(last(tmp_path / "broken"), last(tmp_path / "whole"))


def test_images_may_be_removed_and_added_even_after_a_move_but_not_all_replaced(own_root, tmp_path):
    data, out = own_root / "train", tmp_path / "run"
    train(data, out, 1)
    for file in data.glob("*/train_0002.*"):
        file.unlink()
    assert "training data: 6 images" in train(data, out, 2).output
    moved = write_split(shutil.move(data, tmp_path / "moved"), {"new": "10,10,30,30,1,4,0,0"})
    train(moved, out, 3)
    changes = [note["text"] for note in records(out, "note") if "changed training data" in note["text"]]
    assert ["-> 5 images" in changes[0], "-> 6 images" in changes[1]] == [True, True]
    other = write_split(tmp_path / "other", {"train_0000": "10,10,30,30,1,4,0,0"})
    assert "differs from this one:\n  training data" in train(other, out, 4, status=1).output


def test_the_best_checkpoint_is_scored_again_on_a_changed_val_split(trained, own_root, tmp_path):
    out = shutil.copytree(trained, tmp_path / "run")
    before = json.loads((out / "scores.json").read_text())
    (own_root / "val/annotations/val_0000.txt").write_text("10,10,30,30,1,9,0,0")
    assert "changed validation data" in invoke("rrtrain", "run", own_root, "--out", out).output
    after = json.loads((out / "scores.json").read_text())
    assert before["AP"] != after["AP"] == pytest.approx(invoke_json("rrtrain", "eval", out, own_root)["AP"])
    shutil.rmtree(own_root / "val")
    assert "-> none" in invoke("rrtrain", "run", own_root, "--out", out, status=1).output


@pytest.fixture
def boats(tmp_path):
    for split, colour in (("train", "navy"), ("val", "teal")):
        for part in ("images", "labels"):
            (tmp_path / "boats" / part / split).mkdir(parents=True)
        Image.new("RGB", (90, 70), colour).save(tmp_path / f"boats/images/{split}/a.png")
        rows = (f"{label} {0.2 + 0.3 * label} 0.5 0.2 0.3\n" for label in range(3))
        (tmp_path / f"boats/labels/{split}/a.txt").write_text("".join(rows))
    (tmp_path / "boats/data.yaml").write_text(
        "train: images/train\nval: images/val\nnames: [boat, yacht, DontCare]"
    )
    return tmp_path / "boats"


def test_a_class_map_serves_both_splits_is_remembered_and_cannot_change(boats, tmp_path):
    out = tmp_path / "run"
    assert "all, final" in train(boats, out, 1, "--map=yacht=boat").output
    assert last(out)["config"]["data"]["class_map"] == {"yacht": "boat"}
    train(boats, out, 2)
    assert last(out)["classes"] == ["boat"]
    assert "classes: " in train(boats, out, 3, "--map=yacht=yacht", status=1).output


def test_a_run_that_learned_dont_care_as_a_class_resumes_with_it(boats, tmp_path):
    out = tmp_path / "run"
    train(boats, out, 1, "--map=DontCare=DontCare")
    checkpoint = last(out)
    del checkpoint["config"]["data"]  # as it was stored before there were class maps
    torch.save(checkpoint, out / "last.pt")
    output = train(boats, out, 2).output
    assert "all, final" in output
    assert " data:" not in output
    assert last(out)["classes"] == ["boat", "yacht", "DontCare"]


@pytest.mark.skipif(not hasattr(psutil.Process, "memory_maps"), reason="cannot list mapped files")
def test_on_windows_no_checkpoint_is_mapped_when_it_is_replaced(demo_root, tmp_path, monkeypatch):
    train(demo_root / "train", tmp_path, 1)
    monkeypatch.setattr("platform.system", lambda: "Windows")
    held, replace, replaced = RunFolder(tmp_path).last(), os.replace, []  # as another rank may hold it

    def as_windows(source, target):
        assert str(target) not in [each.path for each in psutil.Process().memory_maps()]
        replaced.append(str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_windows)
    train(demo_root / "train", tmp_path, held.step + 1)
    assert str(tmp_path / "last.pt") in replaced


def test_a_longer_list_of_excluded_donors_is_logged(demo_root, tmp_path):
    file, out = tmp_path / "excluded.txt", tmp_path / "run"
    file.write_text("")
    train(demo_root / "train", out, 1, f"recipe.exclude='{file}'")
    file.write_text("train_0000 1\n")
    assert "changed excluded donors" in train(demo_root / "train", out, 2).output


def test_the_report_is_about_the_best_weights_even_from_before_the_resume(trained, demo_root, tmp_path):
    out = shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("report.html"))
    best = json.loads((out / "scores.json").read_text())
    (out / "scores.json").write_text(json.dumps(best | {"AP": 100.0}))  # which cannot be beaten
    assert "report.html" in invoke("rrtrain", "run", demo_root, "--out", out, "--steps=91").output
    page = (out / "report.html").read_text("utf-8")
    assert f"step {best['step']}" in page
    assert f"AP {best['AP']:.2f}, AP50 {best['AP50']:.2f}" in page
