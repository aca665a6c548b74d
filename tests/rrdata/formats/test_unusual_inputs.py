"""Inputs that must be read rightly or refused, but never misread."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rrdata import InputError, check_dataset, open_dataset
from tests.rrdata.formats.builders import BOX, BY_KIND, NAMES, ROW, coco, lay_out, voc

DOTA = "imagesource:GoogleEarth\ngsd:0.1\n8 8 28 8 28 20 8 20 ship 0"
CREATE_ML = [{"image": "a.jpg", "annotations": [{"label": "boat", "coordinates": {"x": 1}}]}]
DESCRIPTION = f"train: images/train\nval: images/val\n{NAMES}"


def renamed(content, old, new):
    return json.dumps(content).replace(f'"{old}"', f'"{new}"')


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labelTxt/a.txt": DOTA}, "DOTA"),
        ({"labels/a.txt": DOTA}, "DOTA"),
        ({"annotations/a.txt": DOTA}, "DOTA"),
        ({"label_2/a.txt": "Car 0.0 0 1.5 61 18 72 28 1.5 1.7 4.1 1.0 1.7 13.2 1.6"}, "KITTI"),
        ({"images/_annotations.createml.json": CREATE_ML}, "CreateML"),
        ({"images/a.json": {"shapes": [], "imagePath": "a.jpg"}}, "LabelMe"),
        (
            {"annotations.xml": '<annotations><image><box label="a" xtl="1"/></image></annotations>'},
            "CVAT XML",
        ),
        ({"_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax"}, "CSV"),
        ({"images/_annotations.txt": "a.jpg 1,2,30,40,0"}, "Keras"),
        ({"annotations/val.json": renamed(coco(), "file_name", "filename")}, "file_name"),
        ({"annotations/val.json": renamed(coco(), "annotations", "annotation")}, "key 'annotations'"),
        ({"val.json": renamed(coco(), "bbox", "box").replace("segmentation", "x")}, "key 'bbox'"),
        ({"annotations/train.json": ""}, "is empty"),
        ({"gt/a.txt": ROW}, "not in a format or a place that is read"),
        ({"labels/a.json": {"things": [1, 2]}}, "not in a format or a place that is read"),
    ],
)
def test_labels_that_cannot_be_read_never_pass_as_none(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        list(open_dataset(lay_out(tmp_path, files | {"images/a.jpg": None})))


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "Rotation: 1 0 0 0\nFocal length : 9.1 mm"},
        {"a.json": {"title": "a.jpg", "geoData": {"latitude": 1.5}}},
        {"a.xml": "<metadata><iso>100</iso></metadata>", "a.jpg.aux.xml": "<PAMDataset/>"},
        {"geo.txt": "EPSG:4326\na.jpg 7.25 45.1 100 0 0 0", "log.csv": "name,lat,lon\na.jpg,45.1,7.25,100,3"},
    ],
)
def test_what_cameras_leave_is_no_labels(tmp_path, files):
    assert not open_dataset(lay_out(tmp_path, files | {"a.jpg": None})).labelled


@pytest.mark.parametrize(
    "files",
    [
        {
            "obj.data": "classes = 2\ntrain = data/train.txt\nValidation = data/Validation.txt\n"
            "names = data/obj.names\nbackup = backup/",
            "obj.names": "no\nboat",
            "train.txt": "data/obj_train_data/a.jpg",
            "Validation.txt": "data/obj_Validation_data/b.jpg",
            "obj_train_data/a.jpg": None,
            "obj_train_data/a.txt": ROW,
            "obj_Validation_data/b.jpg": None,
        },
        {"train/a.jpg": None, "train/a.txt": ROW, "valid/b.jpg": None}
        | {f"{split}/_darknet.labels": "no\nboat" for split in ("train", "valid")},
        {"images/a.jpg": None, "images/b.jpg": None, "labels/a.txt": ROW, "boats.names": "no\nboat"}
        | {"train.txt": "/home/me/boats/images/a.jpg", "val.txt": "images/b.jpg"},
        {"train/images/a.jpg": None, "train/images/a.txt": ROW, "val/images/b.jpg": None}
        | {"Classes.txt": "# our classes\nno\n\nboat  # and rafts\n"},
        {
            "images/train/a.jpg": None,
            "Labels/Train/A.TXT": ROW,
            "images/val/b.jpg": None,
            "data.yaml": DESCRIPTION,
        },
        {
            "images/train/a.jpg": None,
            "labels/train/a.jpg.txt": ROW,
            "images/val/b.jpg": None,
            "data.yaml": DESCRIPTION,
        },
    ],
)
def test_darknet_layouts_name_files_and_other_spellings(tmp_path, files):
    train, val = (open_dataset(lay_out(tmp_path, files), split) for split in ("train", "val"))
    assert (train.classes, train.names, val.names) == (("no", "boat"), ["a"], ["b"])
    assert (train[0].boxes.tolist(), train[0].labels.tolist()) == (BOX, [1])


@pytest.mark.parametrize(
    "labels", [{"annotations/dji_1.txt": "80,20,40,10,1,1"}, {"Annotations/dji_1.XML": voc()}]
)
def test_a_label_file_in_another_case_is_found_in_any_format(tmp_path, labels):
    assert open_dataset(lay_out(tmp_path, labels | {"images/DJI_1.JPG": None}))[0].boxes.tolist() == BOX


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("0.91 1", "track id"),
        ("0.91 17", "track id"),
        ("3 0.91", "track id"),
        ("0.45 0.22 0.55 0.28", "keypoints"),
        ("0.45 0.22 2 0 0 0", "keypoints"),
        ("0.45 0.22 1 0.55 0.28 1", "keypoints"),
        ("0.45 0.22 0.97 0.55 0.28 0.4", "keypoints"),
    ],
)
def test_a_box_with_more_after_it_is_no_polygon(tmp_path, more, message):
    lay_out(tmp_path, BY_KIND | {"labels/train/a.txt": f"{ROW} {more}"})
    with pytest.raises(InputError, match=rf"a\.txt, line 1: the row is ambiguous.*{message}"):
        list(open_dataset(tmp_path))
    lay_out(tmp_path, {"data.yaml": f"{DESCRIPTION}kpt_shape: [2, 3]"})
    assert open_dataset(tmp_path)[0].boxes.tolist() == BOX


@given(
    st.tuples(st.floats(0.2, 0.8), st.floats(0.2, 0.8)),
    st.tuples(st.floats(0.005, 0.19), st.floats(0.005, 0.19)),
    st.integers(4, 30),
    st.floats(0, 6.3),
)
def test_real_polygons_still_read(tmp_path_factory, centre, radii, corners, start):
    angles = start + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    points = (np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre).round(6)
    row = f"1 {' '.join(map(str, points.ravel()))}"
    root = lay_out(tmp_path_factory.mktemp("polygon"), {"a.jpg": None, "a.txt": row})
    around = np.hstack([points.min(axis=0), points.max(axis=0)]) * (200, 100, 200, 100)
    np.testing.assert_allclose(open_dataset(root)[0].boxes, [around], atol=1e-3)


def test_a_split_with_other_keys_is_not_passed_over(tmp_path):
    lay_out(
        tmp_path, {"train.json": coco(), "val.json": renamed(coco(), "file_name", "filename"), "a.jpg": None}
    )
    assert check_dataset(tmp_path).errors == 1


def test_coco_rows_that_are_not_plain_boxes(tmp_path):
    def boxes(**annotation):
        return open_dataset(lay_out(tmp_path, {"val.json": coco(**annotation), "a.jpg": None}))[
            0
        ].boxes.tolist()

    assert boxes(bbox=None) == boxes(bbox=[]) == []
    assert boxes(bbox=[], segmentation=[[80, 20, 120, 20, 99, 30]]) == boxes(attributes=[]) == BOX
    shares = coco(bbox=[0.4, 0.2, 0.2, 0.1])
    del shares["annotations"][1]
    with pytest.raises(InputError, match=r"annotations\[0\]: .*shares of the image"):
        list(open_dataset(lay_out(tmp_path, {"val.json": shares})))


def test_one_photo_shows_that_a_whole_coco_file_was_drawn_upright(tmp_path):
    content = coco(image={"width": 100, "height": 200}, bbox=[1, 1, 9, 9])
    content["images"].append(content["images"][0] | {"id": 8, "file_name": "b.jpg"})
    content["annotations"].append({"image_id": 8, "category_id": 3, "bbox": [150, 5, 20, 20]})
    data = open_dataset(lay_out(tmp_path, {"val.json": content, "a.jpg": None, "b.jpg": None}))
    assert [len(sample.boxes) for sample in data] == [1, 1]
    assert data.image_size(0) == (200, 100)


def test_images_from_several_upload_folders(tmp_path):
    content = coco("/data/upload/1/a.jpg")
    content["images"].append({"id": 8, "file_name": "/data/upload/27/b.jpg"})
    lay_out(tmp_path, {"result.json": content, "images/a.jpg": None, "images/b.jpg": None})
    assert [(sample.name, len(sample.boxes)) for sample in open_dataset(tmp_path)] == [("a", 1), ("b", 0)]
    content["images"][1]["file_name"] = "/data/upload/27/a.jpg"
    with pytest.raises(InputError, match="lists an image twice"):
        open_dataset(lay_out(tmp_path, {"result.json": content}))


def test_a_relative_path_also_resolves_as_in_ultralytics(tmp_path, monkeypatch):
    lay_out(tmp_path, {"cfg/boats.yaml": f"path: sets/boats\n{DESCRIPTION}"})
    lay_out(tmp_path, {"settings/Ultralytics/settings.json": {"datasets_dir": str(tmp_path / "store")}})
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path / "settings"))
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path / "store/sets/boats", BY_KIND)
    assert open_dataset("cfg/boats.yaml").split.home == tmp_path / "store/sets/boats"
    for nearer in ("sets/boats", "cfg"):
        lay_out(tmp_path / nearer, BY_KIND)
        with pytest.warns(UserWarning, match="using .*, and not "):
            assert open_dataset("cfg/boats.yaml").split.home == tmp_path / nearer


@pytest.mark.parametrize("place", [shutil.copyfile, lambda image, twin: twin.symlink_to(image)])
def test_a_copy_of_a_val_image_is_left_out_of_train(tmp_path, place):
    lay_out(tmp_path, BY_KIND)
    place(tmp_path / "images/val/b.jpg", tmp_path / "images/train/renamed.jpg")
    with pytest.warns(UserWarning, match=r"renamed\.jpg, are also in val"):
        assert open_dataset(tmp_path).names == ["a"]
    assert [problem.severity for problem in check_dataset(tmp_path).problems] == ["warning"]


def test_blank_frames_are_no_copies_and_train_may_not_be_val(tmp_path):
    lay_out(tmp_path, BY_KIND)
    for image in tmp_path.rglob("*.jpg"):
        Image.new("RGB", (200, 100)).save(image)
    assert open_dataset(tmp_path).names == ["a"]
    lay_out(tmp_path, {"data.yaml": f"train: images/train\nval: images/train\n{NAMES}"})
    with pytest.raises(InputError, match="every training image is also in val"):
        open_dataset(tmp_path)
