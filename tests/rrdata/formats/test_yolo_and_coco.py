import json

import numpy as np
import pytest
from PIL import Image

import rrdata
from rrdata import InputError
from tests.rrdata.formats.builders import BOX, BY_KIND, NAMES, ROW, coco, lay_out

BY_SPLIT = {"train/images/a.jpg": None, "train/labels/a.txt": ROW, "valid/images/b.jpg": None}


@pytest.mark.parametrize(
    "files",
    [
        BY_KIND | {"data.yaml": "train: images/train\nval: images/val\ntest:\nnames:\n  0: no\n  1: boat"},
        BY_KIND
        | {"boats.yml": f"\ufeffpath: /gone/boats\r\ntrain: [images/train]\r\nval: images\\val\r\n{NAMES}"},
        BY_KIND
        | {"data.yaml": f"train: /content/x/images/train\nval: C:\\x\\images\\val\n{NAMES}download: exit()"},
        BY_KIND
        | {
            "data.yaml": f"train: t.txt\nval: v.txt\n{NAMES}",
            "t.txt": "./images/train/a.jpg\n\n",
            "v.txt": "/gone/images/val/b.jpg",
        },
        BY_KIND | {"classes.txt": "no\nboat\n"},
        BY_SPLIT
        | {
            "data.yaml": f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n{NAMES}"
        },
        {
            f"unzipped/{name}": text
            for name, text in (BY_SPLIT | {"data.yaml": f"train: train\nval: valid\n{NAMES}"}).items()
        },
    ],
)
def test_yolo_layouts(tmp_path, files):
    train, val = (rrdata.open_dataset(lay_out(tmp_path, files), split) for split in ("train", "val"))
    assert (train.format, train.classes, len(train), len(val)) == ("yolo", ("no", "boat"), 1, 1)
    assert (train[0].boxes.tolist(), train[0].labels.tolist()) == (BOX, [1])
    assert val.names[0].endswith("b")
    assert not len(val[0].boxes)


def test_one_yolo_split_finds_its_names_and_nested_images_stay_apart(tmp_path):
    files = {f"images/train/flight{n}/DJI_0001.JPG": None for n in (1, 2)} | {
        "labels/train/flight2/DJI_0001.txt": ROW
    }
    lay_out(tmp_path, files)
    assert rrdata.open_dataset(tmp_path).classes == ("0", "1")
    data = rrdata.open_dataset(
        lay_out(tmp_path, {"data.yaml": f"train: images/train\n{NAMES}"}) / "images/train"
    )
    assert data.classes == ("no", "boat")
    assert [(sample.name, len(sample.boxes)) for sample in data] == [
        ("flight1/DJI_0001", 0),
        ("flight2/DJI_0001", 1),
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"class x y w h\r\n{ROW}\r\n",
        ROW.replace(" ", ";").replace(".", ","),
        f"{ROW} 0.9",
        f'"{ROW}"',
        "1 .4 .2 .6 .25 .5 .3",
        f"1 .4 .2 .6 .2 .6 .3 .4 .3\n{ROW}",
    ],
)
def test_yolo_rows_and_polygons(tmp_path, text):
    sample = rrdata.open_dataset(lay_out(tmp_path, BY_KIND | {"labels/train/a.txt": text}))[0]
    np.testing.assert_allclose(sample.boxes, BOX * len(sample.boxes), atol=1e-4)
    assert len(sample.boxes)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels/train/a.txt": f"{ROW}\n2 .5 .5 .1 .1"}, r"a\.txt, line 2: unknown class 2"),
        ({"labels/train/a.txt": "1 50 50 10 10"}, r"a\.txt, line 1.*pixels"),
        ({"labels/train/a.txt": "1 .5 nan .1 .1"}, r"a\.txt, line 1.*NaN"),
        ({"labels/train/a.txt": "1 .5 .5 .1"}, r"a\.txt, line 1: expected class"),
        ({"images/train/a.png": None}, "one label file"),
        ({"data.yaml": f"train: elsewhere\n{NAMES}"}, "elsewhere, which does not exist"),
        ({"data.yaml": f"train: images/train\nnc: 3\n{NAMES}"}, "nc is 3"),
        ({"data.yaml": "train: images/train\nnames: [a,\n: ]]"}, r"data\.yaml, line 3"),
        ({"data.yaml": f"train: images/new\n{NAMES}", "images/new/c.jpg": None}, "no label file"),
    ],
)
def test_yolo_faults(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        list(
            rrdata.open_dataset(
                lay_out(tmp_path, BY_KIND | {"data.yaml": f"train: images/train\n{NAMES}"} | files)
            )
        )


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (
            {
                "annotations/instances_train2017.json": coco(),
                "annotations/captions_train2017.json": coco(),
                "train2017/a.jpg": None,
            },
            ".",
        ),
        (
            {"annotations/instances_train2017.json": coco(), "images/train2017/a.jpg": None},
            "images/train2017",
        ),
        (
            {
                "train/_annotations.coco.json": coco(),
                "train/a.jpg": None,
                "valid/_annotations.coco.json": coco(),
            },
            ".",
        ),
        ({"annotations/train.json": coco("x\\a.jpg"), "images/x/a.jpg": None}, "annotations/train.json"),
        ({"labels/result.json": coco("../images/a.jpg"), "images/a.jpg": None}, "labels/result.json"),
    ],
)
def test_coco_layouts(tmp_path, files, start):
    data = rrdata.open_dataset(lay_out(tmp_path, files) / start)
    assert (data.format, data.classes) == ("coco", ("buoy", "boat"))
    assert (data[0].boxes.tolist(), data[0].labels.tolist(), data[0].ignored.tolist()) == (
        BOX,
        [1],
        [[0, 0, 9, 9]],
    )
    assert ".." not in data[0].name


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco(category_id=4), r"annotations\[0\] has the unknown category 4"),
        (coco(image_id=8), "unknown image_id 8"),
        (coco(bbox=[1, 2, float("nan"), 4]), r"\['annotations'\]\[0\]\['bbox'\]"),
        (coco(image={"width": 100, "height": 200}), "EXIF"),
        (coco("b.jpg"), r"b\.jpg, is not in"),
        (json.dumps(coco(), indent=1)[:-30], r"train\.json, line \d+"),
    ],
)
def test_coco_faults(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        list(rrdata.open_dataset(lay_out(tmp_path, {"train.json": content, "a.jpg": None})))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.jpg": None, "a.txt": ROW, "classes.txt": "no\nboat"}, {"own": ("yolo", 1)}),
        (
            {"obj_train_data/a.jpg": None, "obj_train_data/a.txt": ROW, "obj.names": "no\nboat"},
            {"train": ("yolo", 1)},
        ),
        ({"a.jpg": None, "notes.txt": "sunny"}, {"own": ("visdrone", 0)}),
        (
            {
                "annotations/instances_default.json": coco(),
                "images/default/a.jpg": None,
                "annotations/README.txt": "hi",
            },
            {"own": ("coco", 1)},
        ),
        ({"result.json": coco("/srv/media/7/a.jpg"), "images/a.jpg": None}, {"own": ("coco", 1)}),
        (
            {
                f"{kind}/{split}/a.{suffix}": text
                for split in ("train", "val")
                for kind, suffix, text in [("images", "jpg", None), ("annotations", "txt", "1,1,9,9,1,1")]
            },
            {"train": ("visdrone", 1), "val": ("visdrone", 1)},
        ),
        (
            {"train/images/a.jpg": None, "train/annotations/a.txt": "1,1,9,9,1,1"}
            | {f"yolo/{name}": text for name, text in BY_SPLIT.items() if "train" in name},
            {"train": ("visdrone", 1)},
        ),
    ],
)
def test_what_labelling_tools_and_converters_leave(tmp_path, files, expected):
    report = rrdata.check_dataset(lay_out(tmp_path / "own", files))
    assert not report.errors
    assert {name: (split["format"], split["objects"]) for name, split in report.splits.items()} == expected
    assert {split["images"] for split in report.splits.values()} == {1}


def test_a_missing_split_is_not_replaced_by_another(tmp_path):
    lay_out(
        tmp_path, BY_KIND | {"data.yaml": f"train: images/train\nval: /nas/holdout/images/train\n{NAMES}"}
    )
    assert len(rrdata.open_dataset(tmp_path, "train")) == 1
    with pytest.raises(InputError, match="holdout/images/train, which does not exist"):
        rrdata.open_dataset(tmp_path, "val")


def test_check_finds_stray_labels_and_a_cut_bitmap_and_follows_no_loop(tmp_path):
    lay_out(tmp_path, BY_KIND | {"labels/train/c.jpg.txt": ROW})
    (tmp_path / "images/train/again").symlink_to(".")
    Image.new("RGB", (99, 99)).save(bitmap := tmp_path / "images/train/c.bmp")
    bitmap.write_bytes(bitmap.read_bytes()[:9000])
    report = rrdata.check_dataset(tmp_path, "train")
    assert report.splits["train"]["images"] == 2
    assert [(problem.file[-9:], problem.severity) for problem in report.problems] == [
        ("ain/c.bmp", "error"),
        ("c.jpg.txt", "warning"),
    ]


def test_a_coco_crowd_keeps_its_class_and_id_through_an_export(tmp_path):
    lay_out(tmp_path / "data", {"val.json": coco(iscrowd=1), "a.jpg": None})
    rrdata.export_dataset(tmp_path / "data", tmp_path / "out", "coco")
    written = json.loads((tmp_path / "out/annotations/instances_val.json").read_text())["annotations"]
    assert [(each["category_id"], each["bbox"]) for each in written] == [
        (90, [80, 20, 40, 10]),
        (3, [0, 0, 9, 9]),
    ]


def test_a_copy_is_read_although_its_yaml_names_the_original(tmp_path):
    description = {"data.yaml": f"path: {tmp_path / 'original'}\ntrain: images/train\n{NAMES}"}
    lay_out(tmp_path / "original", BY_KIND)
    for name, files, used in (("copy", BY_KIND, "copy"), ("elsewhere", {}, "original")):
        data = rrdata.open_dataset(lay_out(tmp_path / name, files | description))
        assert data.image_path(0).is_relative_to(tmp_path / used)


def test_a_datasets_own_names_win_over_a_neighbours(tmp_path):
    own = {"boats/images/a.jpg": None, "boats/labels/a.txt": ROW, "boats/classes.txt": "buoy\nboat"}
    lay_out(tmp_path, own | {"data.yaml": "train: cars\nnames: [car, bus]", "classes.txt": "car\nbus"})
    assert rrdata.open_dataset(tmp_path / "boats").classes == ("buoy", "boat")


def test_a_test_entry_left_in_a_template_does_not_stop_an_export(tmp_path):
    root = lay_out(tmp_path / "in", BY_SPLIT | {"data.yaml": f"train: train\ntest: test/images\n{NAMES}"})
    with pytest.warns(UserWarning, match="(no|not read as the) (test|val) split") as warned:
        assert rrdata.export_dataset(root, tmp_path / "out", "yolo") == {"train": 1}
    assert len({str(each.message) for each in warned}) == 3


def test_a_stray_text_file_does_not_make_coco_visdrone(tmp_path):
    files = {"annotations/all.json": coco(), "annotations/classes.txt": "boat", "images/a.jpg": None}
    assert rrdata.open_dataset(lay_out(tmp_path, files)).format == "coco"
