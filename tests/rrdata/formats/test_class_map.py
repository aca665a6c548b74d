import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rrdata
from rrdata import InputError, open_dataset
from rrdata.datasets import survey
from rrdata.formats import DROPPED, IGNORED, OTHER, ClassMap, trained_map
from rrdata.sample import VISDRONE_CLASSES
from tests.rrdata.formats.builders import CASES, coco, lay_out
from tests.support import invoke, invoke_json, write_split

SOURCE = ("van", "DontCare", "car", "tree", "other")
pytestmark = pytest.mark.filterwarnings("ignore:.*so it is no class")


@pytest.mark.parametrize(
    ("class_map", "classes", "table"),
    [
        ({}, ("van", "car", "tree", "other"), [0, IGNORED, 1, 2, 3]),
        ({"van": "car", "tree": "drop"}, ("car", "other"), [0, IGNORED, 0, DROPPED, 1]),
        ({"Vans": "Car", "tree": "Ignore"}, ("car", "other"), [0, IGNORED, 0, IGNORED, 1]),
        ({"van": "auto", "car": "auto", "tree": "other"}, ("auto", "other"), [0, IGNORED, 0, OTHER, 1]),
        ({"van": "car", "car": "van"}, ("car", "van", "tree", "other"), [0, IGNORED, 1, 2, 3]),
        ({"van": "tree"}, ("car", "tree", "other"), [1, IGNORED, 0, 1, 2]),
        ({"tree": "DontCare"}, ("van", "car", "other"), [0, IGNORED, 1, IGNORED, 2]),
        ({"DontCare": "DontCare", "other": "other"}, SOURCE, [0, 1, 2, 3, 4]),
    ],
)
def test_targets_and_defaults(class_map, classes, table):
    mapped = ClassMap.of(SOURCE, class_map)
    assert (mapped.classes, mapped.table.tolist()) == (classes, table)
    assert len(mapped.notes) == ("DontCare" not in class_map)


@pytest.mark.parametrize(
    ("class_map", "message"),
    [
        ({"vam": "car"}, "no class 'vam' to map; did you mean van"),
        ({"van": "car", "Van": "tree"}, "van is mapped to both"),
        ({"van": None}, "must map to a name"),
        (dict.fromkeys(SOURCE, "drop"), "is left as a class"),
    ],
)
def test_mistakes(class_map, message):
    with pytest.raises(InputError, match=message):
        ClassMap.of(SOURCE, class_map)


@given(st.dictionaries(st.sampled_from(SOURCE[:-1]), st.sampled_from([*SOURCE, "auto", "drop", "ignore"])))
def test_a_checkpoints_map_gives_its_labels_again(class_map):
    trained = ClassMap.of(SOURCE, class_map)
    again = ClassMap.of(SOURCE, inherited_map=trained_map(trained.classes, class_map))
    assert (again.classes, again.table.tolist()) == (trained.classes, trained.table.tolist())


@pytest.mark.parametrize(
    ("case", "classes", "fingerprint"),
    [
        ("roboflow-group-class", ("vehicles", "bus", "car"), "a8ed5d666619d380"),
        ("visdrone-coco-12-classes", ("ignored regions", *VISDRONE_CLASSES, "others"), "b2fac8688f257cbf"),
    ],
)
def test_the_first_releases_classes_and_fingerprint_can_be_had(case, classes, fingerprint):
    data = open_dataset(CASES / case / "data", "val", inherited_map=trained_map(classes))
    assert (data.classes, survey(data).fingerprint, data.notes) == (classes, fingerprint, [])


def test_every_command_maps_alike(tmp_path):
    rows = "10,10,20,20,1,4,0,0\n40,10,20,20,1,5,0,0\n70,10,20,20,1,9,0,0\n100,10,20,20,1,6,0,0"
    root = write_split(tmp_path / "data", {"a": rows})
    (config := tmp_path / "config.toml").write_text('[data.class_map]\nvan = "car"\nbus = "drop"')
    flags = ["--config", config, "--map", "bus=ignore", "--map", "truck=drop"]
    data = open_dataset(root, class_map={"van": "car", "bus": "ignore", "truck": "drop"})
    assert [data.classes[label] for label in data[0].labels] == ["car", "car"]
    assert data.visdrone_rows(0)[:, 5].tolist() == [4, 4, 0]

    (figures,) = invoke_json("rrdata", "check", root, *flags)["splits"].values()
    assert (tuple(figures["classes"]), figures["objects"], figures["ignored_regions"]) == (data.classes, 2, 1)
    said = invoke("rrdata", "export", root, tmp_path / "out", "--format", "coco", *flags).output
    assert "dropped classes, truck" in said
    exported = open_dataset(tmp_path / "out")
    assert exported.classes == data.classes
    assert np.array_equal(exported[0].ignored, data[0].ignored)
    for command in ("preview", "roadmap"):
        invoke("rrdata", command, root, "--out", tmp_path / command, *flags)
        said = invoke("rrdata", command, root, "--out", tmp_path / "no", "--map", "vam=car", status=1).output
        assert "no class 'vam'" in said


def test_a_map_may_name_a_class_that_only_another_split_has(tmp_path):
    train = coco()
    train["categories"].append({"id": 91, "name": "raft"})
    lay_out(
        tmp_path / "in",
        {"train/_a.json": train, "train/a.jpg": None, "val/_a.json": coco(), "val/a.jpg": None},
    )
    assert open_dataset(tmp_path / "in", "val", class_map={"raft": "boat"}).classes == ("buoy", "boat")
    assert rrdata.export_dataset(tmp_path / "in", tmp_path / "out", "coco", class_map={"raft": "boat"})


def test_crowds_follow_their_class(tmp_path):
    lay_out(tmp_path, {"val.json": coco(), "a.jpg": None})

    def crowds(**class_map):
        data = open_dataset(tmp_path, class_map=class_map)
        return data.annotations(0).crowd_rows(range(len(data.classes))).tolist(), data.coco_ids().categories

    assert crowds() == ([[0, 0, 9, 9, 0]], [3, 90])
    assert crowds(buoy="boat") == ([[0, 0, 9, 9, 0]], [90])
    assert crowds(buoy="drop") == ([], [90])
    assert crowds(boat="ignore") == ([[0, 0, 9, 9, 0], [80, 20, 40, 10, 0]], [3])
