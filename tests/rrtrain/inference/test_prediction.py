import csv
import json

import numpy as np
import pytest
from PIL import Image

import rrdata
import rrtrain
from rrdata.tools import Video, find_media, video_writer
from rrtrain.inference import result_ids
from tests.support import invoke


@pytest.fixture
def scene(demo):
    return np.ascontiguousarray(demo[0].image[140:396, 300:684])


def predict(trained, source, out, *options, status=0):
    return invoke("rrtrain", "predict", trained, source, "--out", out, *options, status=status)


@pytest.mark.parametrize("kind", ["grey", "16-bit", "float", "rgba"])
def test_arrays_and_pil_images_give_what_their_files_give(trained, scene, tmp_path, kind):
    grey = scene[..., 1]
    array = {
        "grey": grey,
        "16-bit": grey.astype(np.uint16) * 9 + 7000,
        "float": grey.astype(np.float32) / 7 - 10,
        "rgba": np.dstack([scene, grey]),
    }[kind]
    Image.fromarray(array).save(tmp_path / "a.tif")
    detector = rrtrain.load(trained)
    expected = detector.predict(tmp_path / "a.tif")
    assert len(expected.boxes) > 10
    with Image.open(tmp_path / "a.tif") as opened:
        for image in (array, opened):
            np.testing.assert_array_equal(detector.predict(image).boxes, expected.boxes)


def test_a_video_gets_each_frames_results_and_is_drawn(trained, scene, tmp_path):
    with video_writer(tmp_path / "in/clip.mp4", 12) as write:
        for shift in range(4):
            write(np.roll(scene, 40 * shift, axis=1))
    (tmp_path / "in/broken.mov").write_text("no video")
    result = predict(
        trained, tmp_path / "in", tmp_path / "out", "--format", "csv", "--min-score", 0.1, status=1
    )
    assert "4 video frames" in result.output
    assert "broken.mov: not a video" in result.output

    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    frames, drawn = Video(tmp_path / "in/clip.mp4"), Video(tmp_path / "out/pictures/clip.mp4")
    assert drawn.frame_rate == 12
    detector = rrtrain.load(trained)
    for number, (frame, picture) in enumerate(zip(frames, drawn, strict=True), 1):
        expected = detector.predict(frame, 0.1)
        lefts = [float(row["left"]) for row in rows if row["image"] == f"clip.mp4/{number:06}"]
        assert len(lefts) > 0
        assert lefts == pytest.approx(expected.boxes[:, 0])
        change = np.abs(picture.astype(int) - frame).max(axis=2)
        assert np.median(change) < 10 < 80 < change.max()


def test_yolo_labels_can_leave_their_scores_out(trained, scene, tmp_path):
    Image.fromarray(scene).save(tmp_path / "a.png")
    options = [
        trained,
        tmp_path / "a.png",
        tmp_path / "out",
        "--format",
        "yolo",
        "--no-scores",
        "--no-pictures",
    ]
    assert "--min-score" in predict(*options, status=2).output
    predict(*options, "--min-score", 0.1)
    expected = rrtrain.load(trained).predict(scene, 0.1)
    rows = np.loadtxt(tmp_path / "out/labels/a.txt", ndmin=2)
    assert rows.shape == (len(expected.boxes), 5)
    np.testing.assert_allclose(rows[:, 3:] * (384, 256), expected.xywh()[:, 2:], atol=0.01)
    assert not (tmp_path / "out/pictures").exists()


def test_every_skipped_file_is_named(trained, scene, tmp_path):
    for name in ("images/b.HEIC", "images/._a.png", "images/raw/c.dng", "labels/a.txt", "top.png"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).touch()
    Image.fromarray(scene).save(tmp_path / "in/images/a.png")
    listed = predict(trained, tmp_path / "in", tmp_path / "out").stderr.splitlines()[1:]
    expected = ["images/._a.png", "images/b.HEIC", "images/raw/", "labels/", "top.png"]
    assert listed == [f"  {tmp_path}/in/{name}" for name in expected]


def test_predict_numbers_as_eval_and_export_do(trained, demo_root, tmp_path):
    def ids(out):
        records = json.loads((tmp_path / out / "results.json").read_text())
        return {(r["file_name"], r["image_id"]) for r in records}, {
            (r["category_name"], r["category_id"]) for r in records
        }

    rrdata.export_dataset(demo_root, tmp_path / "coco", "coco", split="val")
    path = tmp_path / "coco/annotations/instances_val.json"
    content = json.loads(path.read_text())
    predict(trained, demo_root / "val", tmp_path / "counted", "--format", "coco", "--no-pictures")
    images, classes = ids("counted")
    assert images == {(image["file_name"], image["id"]) for image in content["images"]}
    assert classes <= {(category["name"], category["id"]) for category in content["categories"]}

    for record in content["categories"] + content["images"] + content["annotations"]:
        record |= {key: 100 - record[key] for key in ("id", "image_id", "category_id") if key in record}
    path.write_text(json.dumps(content))
    invoke("rrtrain", "eval", trained, tmp_path / "coco", "--out", tmp_path / "eval", "--format", "coco")
    (folder,) = {image.parent for image in (tmp_path / "coco").rglob("*.jpg")}
    predict(trained, folder, tmp_path / "own", "--format", "coco", "--no-pictures")
    assert ids("own") == ids("eval") != ids("counted")


def test_a_coco_split_keeps_its_ids_under_the_checkpoints_class_map(demo_root, tmp_path):
    rrdata.export_dataset(demo_root, tmp_path / "coco", "coco", split="val")
    class_map, folder = {"pedestrian": "drop", "van": "minibus"}, tmp_path / "coco/images/val"
    data = rrdata.open_dataset(tmp_path / "coco", class_map=class_map)
    ids = result_ids([folder], find_media([folder], tmp_path / "out"), data.classes, class_map)
    assert ids.categories == data.coco_ids().categories == list(range(2, 11))
