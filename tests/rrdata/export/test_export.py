import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import rrdata
from rrdata import InputError, export_dataset
from rrdata.imaging.canvas import MEAN_COLOUR
from rrdata.loading import RecipeSettings, Stream
from tests.rrdata.formats.builders import BY_KIND, CASES, coco, lay_out
from tests.support import GREY, contents, inner, invoke, write_split


def assert_round_trip(root, tmp_path):
    source = root
    for form in ("coco", "voc", "yolo", "visdrone"):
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


@pytest.mark.parametrize("case", ["exif-coco-export", "thermal-16bit", "jfif-image"])
def test_any_viewer_shows_the_pixels_that_training_would_see(tmp_path, case):
    export_dataset(CASES / case / "data", tmp_path, "coco")
    entry = json.loads((tmp_path / "manifest.json").read_text())["images"][-1]
    with Image.open(tmp_path / entry["file"]) as image:
        pixels = np.array(image)
    assert entry["converted"]
    assert entry["file"].endswith((".jpg", ".png"))
    assert np.abs(pixels.astype(int) - rrdata.open_dataset(CASES / case / "data")[-1].image).mean() < 10


@pytest.mark.filterwarnings("ignore:data.yaml has no val")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_yolo_corners_stay_within_the_image(tmp_path, dtype):
    export_dataset(CASES / "yolo-export-outside-unit-range/data", tmp_path, "yolo")
    rows = np.loadtxt(tmp_path / "labels/train/a.txt", dtype)
    assert (rows[:, 1:3] - rows[:, 3:] / 2 >= 0).all()
    assert (rows[:, 1:3] + rows[:, 3:] / 2 <= 1).all()


def test_a_tile_shows_no_cut_object_as_background(tmp_path):
    root = write_split(tmp_path / "val", {"a": "140,40,80,80,1,4,0,0"}, (288, 160))
    first = {}
    for form in ("yolo", "coco", "visdrone"):
        invoke("rrdata", "export", root, tmp_path / form, "--format", form, "--tile", 160)
        first[form], second = rrdata.open_dataset(tmp_path / form, "val")
        assert (len(first[form].boxes), len(second.boxes)) == (0, 1)
    cut = [140, 40, 160, 120]
    assert first["coco"].ignored.tolist() == first["visdrone"].others.tolist() == [cut]
    assert np.abs(inner(first["yolo"].image, np.array(cut), 5).astype(int) - MEAN_COLOUR).max() <= 3
    assert np.abs(first["yolo"].image[:, :128].astype(int) - GREY).max() <= 1


def test_a_coco_source_keeps_its_ids_and_any_other_is_counted(tmp_path):
    def ids(files, name, **options):
        export_dataset(lay_out(tmp_path / name, files), tmp_path / f"{name}-out", "coco", **options)
        written = COCO(tmp_path / f"{name}-out/annotations/instances_train.json")
        return list(written.imgs), list(written.cats)

    files = {"train.json": coco(), "a.jpg": None}
    assert ids(files, "own") == ([7], [3, 90])
    assert ids(files, "copied", copies=1) == ([7, 8], [3, 90])
    assert ids(BY_KIND, "yolo") == ([1], [1, 2])


def test_what_is_left_out_is_named(tmp_path):
    rows = "9,9,9,9,1,4,0,0\n9,9,9,9,1,4,0,0\n50,50,9,9,0,11,0,0\n90,90,9,9,0,0,0,0"
    root = write_split(tmp_path / "val", {"a": rows})
    (root / "annotations/gone.txt").write_text("")
    said = invoke("rrdata", "export", root, tmp_path / "out", "--format", "voc").output
    phrases = json.loads((tmp_path / "out/manifest.json").read_text())["left_out"]["val"]
    for phrase, word in zip(phrases, ("gone.txt", "repeated rows", "ignored regions", "others"), strict=True):
        assert word in phrase
        assert phrase in said


def test_no_val_image_is_augmented(tmp_path):
    with pytest.warns(UserWarning, match="also in val"):
        counts = export_dataset(CASES / "val-inside-train/data", tmp_path, "yolo", copies=1)
    assert counts == {"train": 2, "val": 1}


def test_a_killed_export_can_be_run_again(demo_root, tmp_path):
    dying = "pasting=lambda data: lambda sample, rng: os._exit(9)"
    code = f"import os, sys, rrdata; rrdata.export_dataset(*sys.argv[1:], 'coco', copies=1, {dying})"
    assert subprocess.run([sys.executable, "-c", code, demo_root, tmp_path]).returncode == 9
    assert contents(tmp_path)
    assert export_dataset(demo_root, tmp_path, "coco", split="val") == {"val": 3}
    assert len(list(tmp_path.rglob("*.jpg"))) == 3


def test_crops_are_the_loaders_samples_and_val_is_at_their_scale(demo, demo_root, tmp_path):
    settings = ["--set", "recipe.crop=256", "--set", "recipe.working_scale=0.5"]
    said = invoke("rrdata", "export", demo_root, tmp_path, "--format", "coco", "--crops", 8, *settings).output
    assert "Train at 256 pixels" in said
    recipe, stream = RecipeSettings(crop=256, working_scale=0.5).build(demo), Stream(demo)
    entries = json.loads((tmp_path / "manifest.json").read_text())["images"]
    crops = rrdata.open_dataset(tmp_path)
    assert len(crops) == 8
    for position, (crop, entry) in enumerate(zip(crops, entries, strict=False)):
        sample = recipe(*stream.draw(*divmod(position, len(demo))))
        np.testing.assert_allclose(crop.boxes, sample.boxes, atol=0.01)
        assert np.abs(crop.image.astype(int) - sample.image).mean() < 5
        assert entry["pasted"] == sample.pasted.sum()
        assert set(entry["sources"]) <= set(demo.names)
    after, before = rrdata.open_dataset(tmp_path, "val")[0], rrdata.open_dataset(demo_root, "val")[0]
    np.testing.assert_allclose(after.boxes, before.boxes / 2, atol=0.5)
    with pytest.raises(InputError, match="do not go with"):
        export_dataset(demo_root, tmp_path.parent / "both", "coco", crops=1, tile=320)
