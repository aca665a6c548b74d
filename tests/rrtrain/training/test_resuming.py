import pytest

from rrtrain.config.presets import PRESETS
from tests.rrtrain.runs import SMALL, last, train
from tests.support import invoke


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
