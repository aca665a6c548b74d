import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import rrdata
from rrdata import InputError
from rrdata.formats.discovery import find_splits
from rrdata.formats.table import read_table
from tests.support import invoke_json, write_split

ROWS = ["10,20,30,40,1,4,0,0", "100,50,8,16,1,1,0,1", "200,100,50,50,0,0,0,0", "5,5,9,9,0,11,0,0"]
CLEAN = "\n".join(ROWS)
HEADER = "bbox_left,bbox_top,bbox_width,bbox_height,score,object_category,truncation,occlusion"


def read(tmp_path, text):
    return rrdata.open_dataset(write_split(tmp_path, {"a": text}))[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + "\r\n".join(ROWS) + "\r\n",
        "\n\n" + "\n,,,,,,,\n  \n".join(ROWS),
        ",\n".join(ROWS),
        *(CLEAN.replace(",", mark) for mark in (" ", ", ", "\t", ";", "   ", "|")),
        f"Flight 3 of 2019\n\n{HEADER}\n{CLEAN}",
        CLEAN.replace(",", ".0,"),
        CLEAN.replace(",", ",0;"),
        "\n".join(",".join(f'"{field}"' for field in row.split(",")) for row in ROWS),
        "\n".join(row[:-4] for row in ROWS),
        f"{CLEAN}\n{ROWS[0]}\n50,50,10,0,1,4,0,0\n900,900,9,9,1,4,0,0",
    ],
)
def test_files_as_people_save_them_give_the_clean_result(tmp_path, text):
    sample = read(tmp_path, text)
    assert sample.boxes.tolist() == [[10, 20, 40, 60], [100, 50, 108, 66]]
    assert sample.labels.tolist() == [3, 0]
    assert sample.ignored.tolist() == [[200, 100, 250, 150]]
    assert sample.others.tolist() == [[5, 5, 14, 14]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,0,10,20,30,40,1,4,0,0", "line 1.*video"),
        ("3 0.5 0.5 0.1 0.1", "line 1.*YOLO"),
        (f"{ROWS[0]}\n\n1,2,3,4,1,12,0,0", "line 3.*unknown category 12"),
        (f"{ROWS[0]}\n1,2,nan,4,1,1,0,0", "line 2.*NaN"),
        (f"1O,20,30,40,1,4,0,0\n{ROWS[0]}", "line 1.*'1O'"),
        (f"{ROWS[0]}\n10,,30,40,1,4,0,0", "line 2.*column 2"),
        (f"{ROWS[0]}\n10,30,40,1,4,0,0", "line 2.*7 columns"),
        ("10,20,-3,40,1,4,0,0", "line 1.*negative"),
        ("10,20,30,40,0.9,4,-1,-1", "line 1.*score"),
        ("xmin,ymin,xmax,ymax,score,class\n1,2,30,40,1,4", "line 2.*xmax"),
        ("1.010;20;30;40;1;4;0;0", "line 1.*thousands"),
        ("this is row 1", "line 1.*expected a row"),
        (f"car 20 30 40\n{ROWS[0]}", "line 1.*expected a row"),
        ("0.1,0.2,0.3,0.4,1,4,0,0", "line 1.*shares of the image"),
        ("8 8 28 8 28 20 8 20 ship 0", "line 1.*DOTA"),
        ("to do", "line 1.*expected a row"),
        (CLEAN.encode("utf-16"), "line 1.*UTF-8"),
    ],
)
def test_other_files_get_a_message_with_file_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"a\.txt, {message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("text", ["", "\r\n", HEADER])
def test_an_empty_file_has_no_objects(tmp_path, text):
    assert read(tmp_path, text).boxes.shape == (0, 4)


def test_a_box_past_the_edge_is_clipped(tmp_path):
    sample = read(tmp_path, "-10,230,30,40,1,4,0,0")
    assert sample.boxes.tolist() == [[0, 230, 20, 240]]
    assert sample.objects.truncated.all()


@pytest.mark.parametrize(
    "pattern", ["{}", "VisDrone2019-DET-{}", "VisDrone2019-DET-{0}/VisDrone2019-DET-{0}", "x/{}"]
)
def test_layouts(tmp_path, pattern):
    for split in ("train", "val", "test-challenge"):
        write_split(tmp_path / pattern.format(split), {split: CLEAN})
    shutil.rmtree(tmp_path / pattern.format("test-challenge") / "annotations")
    assert rrdata.open_dataset(tmp_path).names == ["train"]
    assert rrdata.open_dataset(tmp_path / pattern.format("val")).names == ["val"]
    assert not len(rrdata.open_dataset(tmp_path, "test-challenge")[0].boxes)
    with pytest.raises(InputError, match="no train split; it has val"):
        rrdata.open_dataset(tmp_path / pattern.format("val"), "train")


def test_an_archive_unpacked_loose_does_not_hide_the_splits_beside_it(tmp_path):
    root = write_split(tmp_path / "VisDrone", {"loose": CLEAN})
    write_split(root / "VisDrone2019-DET-train", {"a": CLEAN})
    assert rrdata.open_dataset(root).names == ["a"]
    assert rrdata.open_dataset(root, "VisDrone").names == ["loose"]
    with pytest.raises(InputError, match="no val split"):
        rrdata.open_dataset(root, "val")


@pytest.mark.parametrize(
    ("folders", "splits"),
    [
        (["park", "train_station"], {"flights": 2}),
        (["flight1", "flight2", "test_flight"], {"flights": 3}),
        (["train2017", "extra"], {"train": 1, "extra": 1}),
        (["my_train", "my_val", "extra"], {"train": 1, "val": 1, "extra": 1}),
    ],
)
def test_no_subfolder_of_images_is_left_out(tmp_path, folders, splits):
    root = write_split(tmp_path / "flights", {f"{folder}/a": CLEAN for folder in folders})
    assert {name: len(found.open().images) for name, found in find_splits(root).items()} == splits


def test_an_unnamed_split_serves_as_any_but_a_misspelt_one(tmp_path):
    root = write_split(tmp_path / "flight3", {"a": CLEAN})
    assert rrdata.open_dataset(root, "val").names == rrdata.open_dataset(root, "flight3").names == ["a"]
    with pytest.raises(InputError, match="no vla split"):
        rrdata.open_dataset(root, "vla")


@given(st.lists(st.lists(st.decimals(-9999, 9999, places=2), min_size=6, max_size=6), min_size=1, max_size=5))
def test_plain_rows_read_as_they_do_below_a_title(tmp_path_factory, rows):
    path, text = tmp_path_factory.mktemp("rows") / "a.txt", "\n".join(",".join(map(str, row)) for row in rows)
    for title in ("", "results\n"):
        path.write_text(title + text)
        table = read_table(path)
        assert table.values.tolist() == [list(map(float, row)) for row in rows]
        assert table.lines[-1] == len(rows) + bool(title)


def test_odd_names_and_stray_files(tmp_path):
    names = ["a.b c", "flight1/DJI_0001", "flight2/DJI_0001", "街道"]
    write_split(tmp_path, dict.fromkeys(names, CLEAN))
    (tmp_path / "images/街道.jpg").rename(tmp_path / "images/街道.JPEG")
    for stray in ("images/.DS_Store", "images/._a.jpg", "annotations/._a.txt", "images/Thumbs.db"):
        (tmp_path / stray).write_bytes(b"\0\5")
    assert [(sample.name, sample.image.shape) for sample in rrdata.open_dataset(tmp_path)] == [
        (n, (240, 320, 3)) for n in names
    ]


def test_missing_and_contested_annotation_files(tmp_path):
    write_split(tmp_path, {"a": CLEAN, "b": CLEAN})
    (tmp_path / "annotations/b.txt").unlink()
    with pytest.raises(InputError, match=r"b\.txt: is missing"):
        rrdata.open_dataset(tmp_path)
    (tmp_path / "images/b.jpg").rename(tmp_path / "images/a.png")
    with pytest.raises(InputError, match="one label file"):
        rrdata.open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("mode", "value", "suffix"),
    [
        ("L", 90, "jpg"),
        ("RGBA", (90, 90, 90, 255), "png"),
        ("CMYK", (165, 165, 165, 0), "jpg"),
    ],
)
def test_any_pixel_format_becomes_rgb(tmp_path, mode, value, suffix):
    write_split(tmp_path, {"a": CLEAN})
    (tmp_path / "images/a.jpg").unlink()
    Image.new(mode, (320, 240), value).save(tmp_path / f"images/a.{suffix}")
    image = rrdata.open_dataset(tmp_path)[0].image
    assert (image.shape, image.dtype) == ((240, 320, 3), np.uint8)
    assert np.abs(image.astype(int) - 90).max() <= 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation_is_applied_to_sizes_and_pixels_alike(tmp_path, orientation, suffix):
    (tmp_path / "images").mkdir()
    picture, exif = Image.new("RGB", (64, 32)), Image.Exif()
    picture.paste((255, 255, 255), (0, 0, 16, 16))
    exif[0x0112] = orientation
    picture.save(tmp_path / f"images/a.{suffix}", exif=exif)
    with Image.open(tmp_path / f"images/a.{suffix}") as saved:
        upright = ImageOps.exif_transpose(saved).convert("RGB")
    sample = rrdata.open_dataset(tmp_path)[0]
    assert sample.size == upright.size
    assert np.abs(sample.image.astype(int) - np.array(upright)).mean() < 2


def test_check_lists_every_problem(own_root):
    (own_root / "train/annotations/train_0000.txt").write_text(
        f"{CLEAN}\n{ROWS[0]}\n0,0,600,20,1,9,0,0\n9,9,2,2,1,1,0,0"
    )
    (own_root / "train/annotations/train_0001.txt").write_text("\n1,2,3,4,1,77,0,0")
    (own_root / "train/annotations/train_0002.txt").unlink()
    cut = own_root / "train/images/train_0003.jpg"
    cut.write_bytes(cut.read_bytes()[:30_000])
    shutil.copyfile(own_root / "train/images/train_0004.jpg", own_root / "val/images/val_0000.jpg")

    report = invoke_json("rrdata", "check", own_root, status=1)
    assert [(p["severity"], p["file"].rsplit("/", 1)[1], p["line"]) for p in report["problems"]] == [
        ("error", "train_0001.txt", 2),
        ("error", "train_0002.txt", None),
        ("error", "train_0003.jpg", None),
        ("warning", "train_0000.txt", 5),
        ("warning", "val_0000.jpg", None),
    ]
    train = report["splits"]["train"]
    assert (report["images"], train["too_large_for_crop"]) == (8, 1)  # less the one that is in val
    assert train["no_anchor_share"] * train["objects"] == pytest.approx(2)
    from_python = rrdata.check_dataset(own_root)
    assert from_python.frame()["objects"].sum() == report["objects"]
    assert len(from_python.problems_frame()) == 5
    assert "train_0001.txt, line 2: unknown category 77" in str(from_python)


@pytest.mark.slow
def test_check_counts_all_of_visdrone(full_size_root):
    splits = invoke_json("rrdata", "check", full_size_root)["splits"]
    counts = {
        name: [split[key] for key in ("images", "objects", "ignored_regions", "others", "dropped_rows")]
        for name, split in splits.items()
    }
    assert counts["val"] == [548, 38_759, 1378, 32, 0]
    assert counts["test-dev"] == [1610, 75_102, 2180, 265, 0]
    # A car and two regions have no height; two objects and one of the others are written twice.
    assert counts["train"] == [6471, 343_205 - 3, 8813 - 2, 1532 - 1, 6]
    assert splits["train"]["objects_per_image"]["max"] == 902
