"""Small inputs after public reports, each of which was once read wrongly."""

import pytest

import rrdata
from rrdata import InputError, open_dataset
from rrdata.sample import VISDRONE_CLASSES
from tests.rrdata.formats.builders import CASES
from tests.support import invoke, invoke_json


def data_of(case):
    return CASES / case / "data"


def test_darknets_lists_divide_one_folder():
    for root in (data_of("darknet-lists"), data_of("darknet-lists") / "obj.data"):
        train, val = open_dataset(root, "train"), open_dataset(root, "val")
        assert (train.names, val.names, train.classes) == (["a", "b"], ["c"], ("car",))


def test_val_inside_train_is_left_out_of_it():
    with pytest.warns(UserWarning, match="1 of the 2 training images.*also in val"):
        assert open_dataset(data_of("val-inside-train")).names == ["train/a"]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("tracker-rows-as-polygon", r"a\.txt, line 1: the row is ambiguous"),
        ("bad-first-row", r"a\.txt, line 1: expected a row"),
        ("dota-labels", "DOTA"),
    ],
)
def test_refused(case, message):
    with pytest.raises(InputError, match=message):
        list(open_dataset(data_of(case)))
    invoke("rrdata", "check", data_of(case), status=1)


@pytest.mark.parametrize(
    ("case", "boxes"),
    [
        ("cvat-rotation", [[42, 12, 54, 52]]),
        ("empty-bbox", [[8, 8, 28, 20]]),
        ("voc-beside-images", [[8, 8, 28, 20]]),
        ("label-studio-exif-size", [[10, 70, 30, 90]]),
        ("yaml-lists-images", [[8, 8, 28, 20]]),
    ],
)
def test_read(case, boxes):
    data = open_dataset(data_of(case))
    (sample,) = data
    assert sample.boxes.round(2).tolist() == data.annotations(0).objects.boxes.round(2).tolist() == boxes
    assert invoke_json("rrdata", "check", data_of(case))["dropped_rows"] == (case == "empty-bbox")


def test_a_jfif_file_is_an_image():
    assert open_dataset(data_of("jfif-image")).names == ["a", "b"]


def test_a_cameras_notes_are_no_labels(tmp_path):
    assert not open_dataset(CASES / "sidecar-text-files/photos").labelled
    invoke("rrdata", "preview", CASES / "sidecar-text-files/photos", "--out", tmp_path / "out")


def test_a_path_from_another_machine_is_found_below_the_yaml_file():
    project = CASES / "yaml-path-to-subfolder/project"
    for split in ("train", "val"):
        assert (
            open_dataset(project / "config.yaml", split).image_path(0)
            == project / f"data/images/{split}/a.jpg"
        )


def test_visdrones_twelve_categories_in_coco(tmp_path):
    root = data_of("visdrone-coco-12-classes")
    with pytest.warns(UserWarning, match="so it is no class") as warned:
        data = open_dataset(root, "val")
    assert len(warned) == 2
    assert data.classes == VISDRONE_CLASSES
    assert (data[0].labels.tolist(), len(data[0].ignored), len(data[0].others)) == ([3], 1, 1)
    invoke("rrdata", "export", root, tmp_path, "--format", "visdrone")
    rows = (tmp_path / "val/annotations/a.txt").read_text().split()
    assert [row.split(",")[4:6] for row in rows] == [["1", "4"], ["0", "0"], ["0", "11"]]
    assert len(rrdata.check_dataset(root).notes) == 2


def test_roboflows_group_is_no_class():
    with pytest.warns(UserWarning, match="'vehicles' is a parent category"):
        data = open_dataset(data_of("roboflow-group-class"))
    assert (data.classes, data[0].labels.tolist()) == (("bus", "car"), [0, 1])
    assert (data.source_ids, data.coco_ids().categories) == ([0, 1, 2], [1, 2])
