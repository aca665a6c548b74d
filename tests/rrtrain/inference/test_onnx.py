import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import rrtrain
from rrdata import geometry
from rrdata.geometry import Warp
from rrdata.imaging import MEAN_COLOUR, Canvas
from rrtrain.checkpoints import Checkpoint
from rrtrain.config import resolve
from rrtrain.model import RRNet
from tests.support import invoke
from tests.test_docs import blocks

onnxruntime = pytest.importorskip("onnxruntime")
exporting = pytest.importorskip("rrtrain.inference.exporting")
onnx_steps = exporting.onnx_steps
needs_exporter = pytest.mark.skipif(torch.__version__ < exporting.OLDEST_TORCH, reason="torch is too old")
SETTINGS = {"recipe.working_scale": 0.9, "test.min_score": 0.05, "test.max_detections": 40}


def session_of(model):
    model.ir_version = 9
    return onnxruntime.InferenceSession(model.SerializeToString())


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "detector.onnx"
    invoke("rrtrain", "export", trained, path, *(f"--set={key}={value}" for key, value in SETTINGS.items()))
    return path


@pytest.fixture(scope="module")
def soft_nms():
    real, whole = onnx_steps.FLOAT[...], onnx_steps.INT64[...]
    return session_of(
        onnx_steps.soft_nms.to_model_proto(input_types=[real, real, whole, real], output_types=[real])
    )


@needs_exporter
@pytest.mark.parametrize("size", [(960, 540), (333, 487), (7, 5), (1, 1)])
def test_the_graph_finds_what_predict_finds_at_any_size(exported, trained, demo, size):
    image = np.ascontiguousarray(demo[0].image[: size[1], : size[0]])
    session = onnxruntime.InferenceSession(exported)
    assert [put.name for put in session.get_inputs()] == ["image"]
    boxes, scores, labels = session.run(["boxes", "scores", "labels"], {"image": image})
    expected = rrtrain.load(trained, settings=SETTINGS | {"run.precision": "fp32"}).predict(image)
    np.testing.assert_allclose(scores, expected.scores, atol=0.005)
    if size[0] > 100:
        assert len(scores) > 10
        alike = geometry.ious(expected.boxes, boxes) * (expected.labels[:, None] == labels)
        assert (alike.max(axis=1) > 0.97).mean() > 0.9


@needs_exporter
def test_the_manuals_sample_runs_without_the_toolkit(exported, demo, tmp_path):
    (code,) = (code for code in blocks("docs/predicting.md", "python") if "onnxruntime" in code)
    shutil.copy(exported, tmp_path)
    shutil.copy(demo.image_path(0), tmp_path / "photo.jpg")
    code = f"import sys; sys.modules.update(torch=None, rrdata=None, rrtrain=None)\n{code}"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    names = [line.split()[0] for line in done.stdout.splitlines()]
    assert len(names) == 40
    assert set(names) <= set(demo.classes)


@needs_exporter
@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("old.onnx", "test.flip=false", "new file"),
        ("new.pt", "test.flip=false", "ends in .onnx"),
        ("new.onnx", "test.flip=true", "cannot follow test.flip"),
        ("new.onnx", "test.scales=[1,2]", "cannot follow test.scales"),
        ("new.onnx", "test.tile=512", "cannot follow test.tile"),
        ("new.onnx", "model.width=16", "cannot change"),
    ],
)
def test_what_export_cannot_do_is_refused(trained, tmp_path, name, setting, message):
    (tmp_path / "old.onnx").write_text("mine")
    assert message in invoke("rrtrain", "export", trained, tmp_path / name, "--set", setting, status=1).output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@needs_exporter
@pytest.mark.slow
def test_a_wrong_graph_is_not_written_even_if_nothing_reaches_the_lowest_score(
    trained, tmp_path, monkeypatch
):
    prepare = onnx_steps.preparation
    monkeypatch.setattr(onnx_steps, "preparation", lambda scale, multiple: prepare(1.2 * scale, multiple))
    result = invoke(
        "rrtrain", "export", trained, tmp_path / "a.onnx", "--set", "test.min_score=0.999", status=1
    )
    assert "does not find what the checkpoint finds" in result.output
    assert not list(tmp_path.iterdir())


@needs_exporter
@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "changes"),
    [("base", {"model.backbone": "test_convnext", "proposals.nms": "soft"}), ("paper", {"model.stacks": 1})],
)
def test_the_other_presets_export(preset, changes, tmp_path, monkeypatch):
    monkeypatch.setattr("rrtrain.model.hourglass._WIDTHS", (16,) * 6)
    torch.manual_seed(0)
    config = resolve(
        {"model.pretrained": False, "model.width": 16, "recipe.working_scale": 1} | changes, preset
    )
    weights = RRNet(2, config.model, config.proposals).state_dict()
    Path(tmp_path / "a.pt").write_bytes(Checkpoint(config, ["a", "b"], 0, weights).to_bytes())
    output = invoke("rrtrain", "export", tmp_path / "a.pt", tmp_path / "a.onnx").output
    assert ("leaves out the run's other scales" in output) == (preset == "paper")


@pytest.mark.parametrize("scale", [0.23, 0.5, 0.9, 1.0, 1.25, 2.5])
def test_the_graph_resizes_and_pads_as_a_canvas_does(demo, scale):
    image = np.ascontiguousarray(demo[0].image[100:350, 200:533])
    pixels, scaled, _ = session_of(onnx_steps.preparation(scale, 32)).run(None, {"image": image})
    width, height = size = geometry.scaled_size((333, 250), scale)
    assert (scaled.tolist(), pixels.shape[2] % 32, pixels.shape[3] % 32) == ([height, width], 0, 0)
    expected = Canvas.of(image).moved(Warp.resizing((333, 250), size), size).render()
    pixels = pixels[0].transpose(1, 2, 0)
    assert np.abs(pixels[:height, :width] - expected).mean() < 0.3
    assert (pixels[height:] == MEAN_COLOUR).all()


@given(st.integers(0, 60), st.integers(0, 999))
def test_the_graphs_soft_nms_equals_ours(soft_nms, count, seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 30, (count, 2))
    boxes = np.hstack([corners, corners + rng.uniform(1, 25, (count, 2))]).astype(np.float32)
    scores, groups = rng.integers(20, size=count).astype(np.float32) / 19, rng.integers(2, size=count)
    inputs = {"boxes": boxes, "scores": scores, "groups": groups, "min_score": np.array(0.1, np.float32)}
    (found,) = soft_nms.run(None, inputs)
    np.testing.assert_allclose(found, geometry.soft_nms(boxes, scores, groups, 0.1), atol=1e-5)
