import json

import numpy as np
import pytest
from pycocotools.coco import COCO

import rrdata
from rrdata import InputError, export_dataset
from rrdata.imaging.canvas import MEAN_COLOUR
from tests.support import GREY, contents, inner, invoke, write_split


def assert_round_trip(root, tmp_path):
    source = root
    for form in ("coco", "yolo", "visdrone"):
        invoke("rrdata", "export", source, tmp_path / form, "--format", form)
        source = tmp_path / form
        for split in ("train", "val"):
            ours, theirs = rrdata.open_dataset(source, split), rrdata.open_dataset(root, split)
            assert (ours.format, ours.classes, ours.names) == (form, theirs.classes, theirs.names)
            for after, before in zip(ours, theirs, strict=True):
                assert np.array_equal(after.labels, before.labels)
                np.testing.assert_allclose(after.boxes, before.boxes, atol=0.01, rtol=0)
                assert form != "coco" or np.array_equal(after.ignored, before.ignored)


def test_a_round_trip_keeps_every_object(demo_root, tmp_path):
    assert_round_trip(demo_root, tmp_path)
    assert contents(tmp_path / "visdrone/val/images") == contents(demo_root / "val/images")
    assert not any(path.is_symlink() or path.stat().st_nlink > 1 for path in tmp_path.rglob("*.jpg"))
    val = rrdata.open_dataset(demo_root, "val")
    loaded = COCO(tmp_path / "coco/annotations/instances_val.json")
    assert len(loaded.getAnnIds(iscrowd=False)) == sum(len(sample.boxes) for sample in val)
    assert len(loaded.getAnnIds(catIds=[4], iscrowd=True)) == sum(len(sample.ignored) for sample in val)


@pytest.mark.slow
def test_a_round_trip_of_the_real_data(shared, tmp_path):
    assert_round_trip(shared / "visdrone", tmp_path)


def test_copies_are_added_to_training_only_and_listed(demo, demo_root, tmp_path):
    assert export_dataset(demo_root, tmp_path, "visdrone", copies=2) == {"train": 18, "val": 3}
    entries = json.loads((tmp_path / "manifest.json").read_text())["images"]
    assert {entry["file"] for entry in entries} == {
        p.relative_to(tmp_path).as_posix() for p in tmp_path.rglob("*.jpg")
    }
    exported = rrdata.open_dataset(tmp_path)
    for entry, sample in zip(entries[:3], exported, strict=False):
        assert entry["source"] == "train_0000.jpg"
        assert len(sample.boxes) == len(demo[0].boxes) + entry.get("pasted", 0)
    assert not np.array_equal(exported[1].image, exported[2].image)
    with pytest.raises(InputError, match="only a training split"):
        export_dataset(demo_root / "val", tmp_path.parent / "other", "coco", copies=1)


def test_yolo_masks_regions_in_training_images_but_spares_objects(tmp_path):
    for split in ("train", "val"):
        write_split(tmp_path / "data" / split, {"a": "0,0,160,160,0,0,0,0\n96,96,48,48,1,4,0,0"})
    export_dataset(tmp_path / "data", tmp_path / "out", "yolo")
    train, val = (rrdata.open_dataset(tmp_path / "out", split)[0] for split in ("train", "val"))
    assert np.abs(train.image[:64, :64].astype(int) - MEAN_COLOUR).max() <= 2
    assert np.abs(inner(train.image, train.boxes[0], 4).astype(int) - GREY).max() <= 2
    assert (val.image == GREY).all()


def test_tiles_overlap_and_hold_every_object(demo_root, tmp_path):
    export_dataset(demo_root, tmp_path, "coco", split="val", tile=400)
    source, tiles = (
        rrdata.open_dataset(demo_root, "val")[0],
        {s.name: s for s in rrdata.open_dataset(tmp_path)},
    )
    centres = []
    for entry in json.loads((tmp_path / "manifest.json").read_text())["images"][:6]:
        (left, top, right, bottom), tile = entry["tile"], tiles[entry["file"].split("/")[-1][:-4]]
        assert tile.size == (400, 400)
        assert np.abs(tile.image.astype(int) - source.image[top:bottom, left:right]).mean() < 3
        centres += ((tile.boxes[:, :2] + tile.boxes[:, 2:]) / 2 + (left, top)).tolist()
    wanted = (source.boxes[:, :2] + source.boxes[:, 2:]) / 2
    assert (np.abs(wanted[:, None] - centres).max(axis=2).min(axis=1) < 10).all()


def test_an_export_overwrites_nothing_and_an_interrupted_one_is_no_dataset(own_root, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes").write_text("mine")
    for out, message in (
        (tmp_path / "used", "not an empty folder"),
        (own_root / "new", "inside the dataset"),
    ):
        assert message in invoke("rrdata", "export", own_root, out, "--format", "yolo", status=1).output

    def interrupt(sample, rng):
        with pytest.raises(InputError, match="holds no dataset"):
            rrdata.open_dataset(tmp_path / "out")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_dataset(own_root, tmp_path / "out", "visdrone", copies=1, pasting=lambda data: interrupt)
    assert not contents(tmp_path / "out")


def test_an_object_where_tiles_meet_gets_its_own_and_a_larger_one_a_warning(tmp_path):
    write_split(tmp_path / "data", {"a": "370,370,410,410,1,9,0,0\n0,0,700,20,1,6,0,0"}, (1152, 1152))
    with pytest.warns(UserWarning, match="larger than a 640-pixel tile"):
        export_dataset(tmp_path / "data", tmp_path / "out", "yolo", tile=640)
    assert [label for tile in rrdata.open_dataset(tmp_path / "out") for label in tile.labels] == [8]
