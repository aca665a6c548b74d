"""What one file or split means can depend on the others."""

import pytest

from rrdata import InputError, export_dataset, open_dataset
from rrdata.formats import find_splits
from tests.rrdata.formats.builders import BOX, BY_KIND, ROW, coco, lay_out, voc, voc_object

VISDRONE_TRAIN = {"train/images/a.jpg": None, "train/annotations/a.txt": "80,20,40,10,1,4,0,0"}
CLEAR_POLYGON = "0 0.8 0.8 0.9 0.8 0.9 0.9 0.8 0.9"


def with_rows(*texts):
    files = {f"labels/{number}.txt": text for number, text in enumerate(texts)}
    return files | {f"images/{number}.jpg": None for number in range(len(texts))}


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("0 0.5 0.5 0.2 0.2 0.4 1", [40, 20, 100, 100]),  # a triangle that touches the edge
        ("0 0.5 0.5 0.6 0.3 0.4 0.4 0.45 0.55", [80, 30, 120, 55]),
    ],
)
def test_a_doubtful_polygon_is_read_among_clear_ones(tmp_path, row, box):
    with pytest.raises(InputError, match="ambiguous"):
        open_dataset(lay_out(tmp_path, with_rows(row, row, CLEAR_POLYGON)))[0]
    data = open_dataset(lay_out(tmp_path, with_rows(row, CLEAR_POLYGON, CLEAR_POLYGON)))
    assert data[0].boxes.tolist() == [box]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"{ROW} 0.1 0.9 1 0.55 0.28 1", "keypoints"),
        ("0 1 0.5 0.25 0.2 0.1", "column 2 looks like a track id"),
        ("0 0.93 0.5 0.45 0.2 0.1", "column 2 looks like a confidence"),
    ],
)
def test_keypoints_outside_the_box_and_leading_track_ids_are_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        open_dataset(lay_out(tmp_path, with_rows(row)))[0]


@pytest.mark.parametrize("used_in", ["train", "valid"])
def test_a_parent_category_with_objects_in_one_split_is_a_class_in_all(tmp_path, used_in):
    categories = [{"id": 9, "name": "vessel"}, {"id": 90, "name": "boat", "supercategory": "vessel"}]
    for split in ("train", "valid"):
        content = coco(category_id=9 if split == used_in else 90)
        content |= {"categories": categories, "annotations": content["annotations"][:1]}
        lay_out(tmp_path / "data", {f"{split}/a.jpg": None, f"{split}/_annotations.coco.json": content})
    for split in ("train", "val"):
        assert open_dataset(tmp_path / "data", split).classes == ("vessel", "boat")
    for split in ("train", "valid"):
        assert open_dataset(tmp_path / "data" / split).classes == ("vessel", "boat")
    assert export_dataset(tmp_path / "data", tmp_path / "out", "yolo") == {"train": 1, "val": 1}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (VISDRONE_TRAIN | {"val/images/b.jpg": None, "val/labelTxt/b.txt": "1 1 2 1 2 2 1 2 car 0"}, "DOTA"),
        (VISDRONE_TRAIN | {"val/images/b.jpg": None, "val/gt/b.txt": "80,20,40,10,1,4,0,0"}, "holds labels"),
        (BY_KIND | {"images/test/c.jpg": None, "labels/test/c.xml": voc()}, "holds labels"),
        ({"a.jpg": None, "train.json": coco(), "val.json": ""}, "val.json: is empty"),
        ({"JPEGImages/a.jpg": None, "Annotations/1.xml": voc()}, "no label file named like"),
    ],
)
def test_one_split_with_unread_labels_is_not_unlabelled(tmp_path, files, message):
    root = lay_out(tmp_path / "data", files)
    with pytest.raises(InputError, match=message):
        open_dataset(root, "test" if "images/test/c.jpg" in files else "val")


def test_a_split_in_another_format_is_named(tmp_path):
    lay_out(tmp_path, VISDRONE_TRAIN | {"val/images/b.jpg": None, "val/labels/b.txt": ROW})
    with pytest.warns(UserWarning, match="images is not read as the val split"):
        assert list(find_splits(tmp_path)) == ["train"]


def test_detectron2s_corner_boxes_are_refused(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "boxes.json": coco(bbox=BOX[0], bbox_mode=0)})
    with pytest.raises(InputError, match="bbox_mode"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"a.jpg": None, "boxes.json": coco(bbox_mode=1, attributes={"rotation": None})},
        {"data/a.jpg": None, "labels/a.xml": voc(voc_object(more="<difficult>None</difficult>"))},
        {
            "JPEGImages/a.jpg": None,
            "Annotations/a.xml": voc(),
            "ImageSets/Main/train.txt": "a",
            "ImageSets/Main/test.txt": "",
        },
        {
            "obj.data": "classes = 2\nnight = data/night.txt\nnames = data/obj.names",
            "obj.names": "buoy\nboat",
            "night.txt": "data/obj_night_data/a.jpg",
            "obj_night_data/a.jpg": None,
            "obj_night_data/a.txt": ROW,
        },
    ],
)
def test_what_tools_leave_blank_or_name_freely(tmp_path, files):
    (split,) = find_splits(lay_out(tmp_path, files))
    assert open_dataset(tmp_path, split)[0].boxes.tolist() == BOX


@pytest.mark.parametrize("given", ["set-train", "instances_train.json"])
def test_train_given_alone_leaves_out_the_val_beside_it(tmp_path, given):
    rows = {"set-train/annotations/b.txt": "", "set-val/annotations/b.txt": ""}
    files = {name.replace("train", "set-train"): content for name, content in VISDRONE_TRAIN.items()}
    train = coco("set-train/images/a.jpg")
    train["images"].append({"id": 8, "file_name": "set-train/images/b.jpg"})
    lists = {"instances_train.json": train, "instances_val.json": coco("set-val/images/b.jpg")}
    lay_out(tmp_path, files | rows | lists | {"set-train/images/b.jpg": None})
    lay_out(tmp_path, {"set-val/images/b.jpg": (tmp_path / "set-train/images/b.jpg").read_bytes()})
    with pytest.warns(UserWarning, match="1 of the 2 training images"):
        data = open_dataset(tmp_path / given)
    assert [data.image_path(index).name for index in range(len(data))] == ["a.jpg"]


def test_a_number_sign_in_a_name_starts_no_comment(tmp_path):
    names = "#1 is the first\npier #2 east\nboat # any size\n#3"
    data = open_dataset(lay_out(tmp_path, with_rows(ROW) | {"classes.txt": names}))
    assert data.classes == ("pier #2 east", "boat", "#3")
