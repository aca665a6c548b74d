import errno
import json
import os
import shutil
from functools import partial

import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rrdata
from benchmarks.large_photos import enlarge
from rrdata.demo.dataset import cached_demo
from rrtrain.config.presets import DEMO
from rrtrain.training.folder import RunFolder
from rrtrain.training.learner import Learner
from tests.rrtrain.runs import last, records, same_weights, train
from tests.support import contents, invoke, invoke_json


def test_a_run_learns_and_leaves_its_records(trained):
    losses = [record["loss"] for record in records(trained, "train")]
    assert max(losses[-5:]) < losses[0] / 2
    assert [record["step"] for record in records(trained, "val")] == [45, 90]
    notes = " ".join(record["text"] for record in records(trained, "note"))
    for fact in (
        "device:",
        "precision:",
        "global batch 4",
        "pasted objects in a crop",
        "working scale 1",
        "expected to finish",
    ):
        assert fact in notes
    best, page = (
        json.loads((trained / "scores.json").read_text()),
        (trained / "report.html").read_text("utf-8"),
    )
    assert all(text in page for text in (f"step {best['step']}", f"AP {best['AP']:.2f}", "Training"))
    tags = EventAccumulator(str(trained / "tensorboard")).Reload().Tags()
    assert set(tags["images"]) == {"stage1", "stage2", "truth"}
    assert {"train/refine", "train/lr", "val/AP"} <= set(tags["scalars"])


def test_a_finished_run_prints_its_scores_and_changes_nothing(trained, demo_root, tmp_path):
    out = shutil.copytree(trained, tmp_path / "run")
    before = contents(out)
    assert (
        "all, final"
        in invoke("rrtrain", "run", demo_root, "--config", out / "config.toml", "--out", out).output
    )
    assert contents(out) == before


def test_resuming_logs_allowed_changes_and_refuses_others(own_root, tmp_path):
    out = tmp_path / "run"
    shutil.rmtree(own_root / "val")
    assert "nothing will be scored" in train(own_root, out, 2).output
    moved = own_root.rename(tmp_path / "moved")
    output = train(
        moved, out, 8, "train.lr=0.001", "train.device_batch=1", "run.save_every=2", "run.keep=2"
    ).output
    for change in (
        "train.steps: 2 -> 8",
        "train.lr",
        "data path",
        "train.device_batch",
        "resuming from step 2",
    ):
        assert change in output
    assert sorted(path.name for path in out.glob("*.pt")) == [
        "last.pt",
        "step-00000006.pt",
        "step-00000008.pt",
    ]

    before = contents(out)
    assert "model.width: 32 -> 16" in train(moved, out, 9, "model.width=16", status=1).output
    assert "recipe.crop" in train(moved, out, 9, "recipe.crop=96", status=1).output
    assert "--init" in train(moved, out, 9, "--init=new.pt", status=1).output
    invoke("rrdata", "roadmap", moved, "--out", tmp_path / "maps")
    assert "road maps" in train(moved, out, 9, f"--roadmaps={tmp_path / 'maps'}", status=1).output
    assert "already at step 8" in train(moved, out, 4, status=1).output
    (moved / "train/annotations/train_0000.txt").write_text("10,10,30,30,1,4,0,0")
    assert "finished before the training data changed" in train(moved, out, 8, status=1).output
    assert contents(out) == before


def test_a_folder_that_is_not_ours_or_is_in_use_is_refused(demo_root, tmp_path, monkeypatch):
    monkeypatch.setattr("rrtrain.training.folder._LOCK_WAIT_SECONDS", 0)
    with RunFolder(tmp_path / "busy").claimed():
        assert "another process" in train(demo_root, tmp_path / "busy", 1, status=1).output
    (tmp_path / "config.toml").write_text("mine = true")
    assert "not empty" in train(demo_root, tmp_path, 1, status=1).output


def test_a_new_run_does_not_inherit_an_old_ones_scores(trained, demo_root, tmp_path):
    out = shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("*.pt"))
    assert "no run to resume" in train(demo_root, out, 1, status=1).output


def test_running_out_of_memory_in_validation_is_recovered_from(demo_root, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("rrtrain.model.rrnet.RRNet.detect", lambda *_: torch.empty(2**50))
        assert "test.tile=384" in train(demo_root, tmp_path, 1, status=1).output
    assert "all, final" in train(demo_root, tmp_path, 1, "test.tile=384").output


def test_every_bad_file_is_reported_before_the_first_step(own_root, tmp_path):
    for number in (1, 4):
        (own_root / f"train/annotations/train_000{number}.txt").write_text("1,2,3,4,1,77,0,0")
    output = train(own_root, tmp_path / "run", 1, status=1).output
    assert output.count(".txt, line 1: unknown category") == 2
    assert not records(tmp_path / "run", "start")


def test_one_yolo_image_with_its_own_classes_trains_and_is_scored_by_cocos_protocol(tmp_path):
    pytest.importorskip("albumentations")
    for split, colour in (("train", "navy"), ("val", "teal")):
        for part in ("images", "labels"):
            (tmp_path / "boats" / split / part).mkdir(parents=True)
        Image.new("RGB", (90, 50), colour).save(tmp_path / f"boats/{split}/images/a.png")
        (tmp_path / f"boats/{split}/labels/a.txt").write_text("1 0.5 0.5 0.3 0.5")
    (tmp_path / "boats/data.yaml").write_text("train: train/images\nval: val/images\nnames: [buoy, boat]")
    jitter = 'recipe.albumentations=[{name = "RandomGamma"}]'
    assert (
        "COCO protocol"
        in train(tmp_path / "boats/data.yaml", tmp_path / "run", 2, "train.batch=4", jitter).output
    )
    assert last(tmp_path / "run")["classes"] == ["buoy", "boat"]
    refused = invoke(
        "rrtrain",
        "predict",
        tmp_path / "run",
        tmp_path / "boats/val/images",
        "--out",
        tmp_path / "p",
        "--format",
        "visdrone",
        status=1,
    )
    assert "ten classes" in refused.output


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ("memory", "train.device_batch=1"),
        ("disk", "disk is full"),
        ("nan", "lower rate"),
        ("worker", "worker died"),
    ],
)
def test_a_failure_says_what_to_change_and_the_run_resumes_exactly(
    demo_root, tmp_path, monkeypatch, failure, advice
):
    data, settings, take_step = (
        demo_root / "train",
        ["run.save_every=2", "train.device_batch=2", "train.batch=4"],
        Learner.step,
    )

    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def failing_step(self, step, batches):
        if step == 3 and failure == "memory":
            torch.empty(2**50)
        elif step == 3 and failure == "worker":
            raise ConnectionResetError
        elif step == 3 and failure == "disk":
            patch.setattr(os, "fsync", full_disk)
        elif step == 3:
            self.model.dense.heads[0].heatmap.bias.data.fill_(torch.nan)
        return take_step(self, step, batches)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", failing_step)
        assert advice in train(data, tmp_path / "broken", 6, *settings, status=1).output
    assert last(tmp_path / "broken")["step"] == 2
    assert not list((tmp_path / "broken").glob(".*.partial"))
    for out in ("broken", "whole"):
        train(data, tmp_path / out, 6, *settings)
    assert same_weights(last(tmp_path / "broken"), last(tmp_path / "whole"))
    assert [record["step"] for record in records(tmp_path / "broken", "train")] == [2, 4, 6]


def test_fp16_reports_the_steps_that_it_skips(demo_root, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.amp, "GradScaler", partial(torch.amp.GradScaler, init_scale=2.0**40))
    output = train(demo_root / "train", tmp_path / "run", 2, "run.precision=fp16").output
    assert "2 of the 2 steps up to 2 were skipped" in output


@pytest.fixture(scope="module")
def demo_scores(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("demo-run"))
        invoke("rrtrain", "run")
    return json.loads((folder / "runs/demo-tiny/scores.json").read_text())


@pytest.mark.slow
def test_the_demo_is_learned_with_no_arguments(demo_scores):
    assert demo_scores["AP50"] > 50


@pytest.mark.slow
def test_the_demo_enlarged_to_4k_trains_about_as_well(demo_scores, tmp_path):
    enlarge(cached_demo(), tmp_path / "4k", 3840)
    assert rrdata.open_dataset(tmp_path / "4k")[0].size == (3840, 2160)
    settings = [part for key, value in DEMO["tiny"].items() for part in ("--set", f"{key}={value}")]
    output = invoke(
        "rrtrain", "run", tmp_path / "4k", "--preset", "tiny", "--out", tmp_path / "run", *settings
    ).output
    assert "working scale 0.2" in output
    scores = invoke_json("rrtrain", "eval", tmp_path / "run", tmp_path / "4k")
    print({key: (demo_scores[key], scores[key]) for key in ("AP", "AP50")})
    assert scores["AP50"] > demo_scores["AP50"] - 5
    assert scores["AP"] > demo_scores["AP"] - 8


def test_rescoring_by_a_stage_that_is_never_trained_is_refused(demo_root, tmp_path):
    assert "model.rescore=false" in train(demo_root, tmp_path, 2, "train.refine_from=1", status=1).output
