import json
import shutil

import numpy as np
import pytest
from PIL import Image

import rrdata
import rrtrain
from rrdata import InputError, geometry
from rrtrain.scoring.scores import METRICS
from tests.support import invoke, invoke_json


@pytest.mark.parametrize("form", ["visdrone", "coco"])
def test_training_eval_and_score_agree(trained, demo_root, tmp_path, form):
    val = shutil.copytree(demo_root / "val", tmp_path / "alone/val")
    evaluated = invoke_json(
        "rrtrain",
        "eval",
        shutil.copy(trained / "best.pt", tmp_path),
        val,
        "--out",
        tmp_path / "out",
        "--format",
        form,
    )
    scored, printed = (
        invoke_json("rrtrain", "score", tmp_path / "out", val),
        json.loads((trained / "scores.json").read_text()),
    )
    assert printed["AP50"] > 5
    assert printed["stage1"]["AP"] != printed["AP"]
    for metric in METRICS:
        assert printed[metric] == evaluated[metric] == scored[metric]
    assert (
        "not an empty" in invoke("rrtrain", "eval", trained, val, "--out", tmp_path / "out", status=1).output
    )


def test_a_split_without_annotations_gets_submission_files(trained, own_root, tmp_path, monkeypatch):
    shutil.rmtree((own_root / "val").rename(own_root / "test-challenge") / "annotations")
    monkeypatch.chdir(tmp_path)
    invoke("rrtrain", "eval", trained, own_root, "--split", "test-challenge")
    rows = np.loadtxt(tmp_path / "results/test-challenge/val_0002.txt", delimiter=",")
    assert rows.shape[1] == 8
    assert 0 < len(rows) <= 500
    assert (np.diff(rows[:, 4]) <= 0).all()


def test_classes_are_matched_by_name(trained, demo_root, tmp_path):
    rrdata.export_dataset(demo_root, tmp_path, "coco", split="val")
    expected = invoke_json("rrtrain", "eval", trained, tmp_path)["AP"]
    path = tmp_path / "annotations/instances_val.json"
    content = json.loads(path.read_text())
    for record in content["categories"]:
        record["id"] = 100 - record["id"]
    for record in content["annotations"]:
        record["category_id"] = 100 - record["category_id"]
    path.write_text(json.dumps(content))
    assert invoke_json("rrtrain", "eval", trained, tmp_path, "--out", tmp_path / "out")[
        "AP"
    ] == pytest.approx(expected)
    assert {
        record["category_id"] for record in json.loads((tmp_path / "out/results.json").read_text())
    } <= set(range(90, 100))
    path.write_text(path.read_text().replace('"van"', '"minibus"'))
    assert "minibus" in invoke("rrtrain", "eval", trained, tmp_path, status=1).output


def test_flips_and_scales_are_mapped_back(trained, demo_root):
    plain = invoke_json("rrtrain", "eval", trained, demo_root)
    pooled = invoke_json("rrtrain", "eval", trained, demo_root, "--flip", "--scales", "0.9,1.1")
    assert pooled["AP50"] != plain["AP50"]
    assert pooled["AP50"] > 0.8 * plain["AP50"]
    with pytest.raises(InputError, match="cannot change"):
        rrtrain.load(trained, settings={"model.width": 16})


def test_tiles_find_what_one_pass_finds_and_nothing_twice(trained, demo):
    settings = {"run.precision": "fp32", "proposals.candidates": 5000}
    whole, tiled = (
        rrtrain.load(trained, settings=settings | {"test.tile": tile}).predict(demo[0].image, 0.1)
        for tile in (2560, 384)
    )
    assert len(whole.boxes) == len(tiled.boxes) > 20
    assert (geometry.ious(whole.boxes, tiled.boxes).max(axis=1) > 0.97).all()


def test_predict_reads_folders_turns_photos_upright_and_names_bad_files(trained, demo, tmp_path):
    for flight in ("one", "two"):
        (tmp_path / flight).mkdir()
    upright, exif = Image.fromarray(demo[0].image), Image.Exif()
    exif[0x0112] = 6
    upright.save(tmp_path / "one/DJI_1.PNG")
    upright.transpose(Image.ROTATE_90).save(tmp_path / "two/DJI_1.PNG", exif=exif)
    (tmp_path / "two/broken.jpg").write_text("no picture")
    result = invoke(
        "rrtrain", "predict", trained, tmp_path / "one", tmp_path / "two", "--out", tmp_path / "out", status=1
    )
    assert "broken.jpg" in result.output
    assert (tmp_path / "out/one/DJI_1.txt").read_text() == (tmp_path / "out/two/DJI_1.txt").read_text()
    with Image.open(tmp_path / "out/pictures/two/DJI_1.jpg") as picture:
        assert picture.size == (960, 540)

    detector = rrtrain.load(trained)
    boxes, scores, labels = detector.predict(tmp_path / "two/DJI_1.PNG")
    rows = np.loadtxt(tmp_path / "out/one/DJI_1.txt", delimiter=",")
    np.testing.assert_allclose(
        rows[:, :6], np.column_stack([geometry.to_xywh(boxes), scores, labels + 1]), atol=0.006
    )
    assert detector.predict(np.zeros((5, 7, 3), np.uint8), min_score=0.99).boxes.shape == (0, 4)
    assert not len(rrtrain.load(trained, settings={"test.min_score": 0.999}).predict(demo[0].image).boxes)
