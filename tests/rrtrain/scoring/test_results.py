import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rrdata
import rrtrain
from rrdata import InputError, geometry
from rrdata.loading import updated
from rrtrain.checkpoints import open_checkpoint
from rrtrain.scoring import Detections, Truth, match, read_results, summarise
from rrtrain.scoring.naming import find_named
from tests.rrtrain.scoring.results import disturbed, written
from tests.support import VECTORS, invoke, invoke_json, write_split

CASES = VECTORS / "cases"
FORMS = ("visdrone", "coco", "yolo", "csv")


@pytest.mark.parametrize(
    ("case", "results", "numbering"),
    [
        ("ultralytics-json-on-zero-based-coco", "predictions.json", "from-1 (1=car, 2=bus)"),
        ("visdrone-ids-with-category-0", "without.json", "visdrone (1=pedestrian, 4=car)"),
        ("visdrone-ids-with-category-0", "with_region.json", "0=(not scored), 1=pedestrian"),
        ("visdrone-coco-12-classes", "results.json", "4=car"),
        ("visdrone-coco-12-classes", "results_txt", "4=car"),
        ("roboflow-group-class", "results", "from-0 (0=bus, 1=car)"),
        ("track-id-as-confidence", "conf_and_id", "0=car"),
        ("yolo-results-with-images-prefix", "results", "0=car"),
        ("score-needs-images", "results.json", "Image numbering: ids. Class numbering: ids (1=car)"),
    ],
)
def test_perfect_results_score_100_and_their_numbering_is_printed(case, results, numbering):
    data = CASES / case / ("truth.json" if case == "score-needs-images" else "data")
    result = invoke("rrtrain", "score", CASES / case / results, data, "--json")
    assert json.loads(result.stdout)["AP"] == pytest.approx(100)
    assert numbering in result.stderr


def test_a_tracks_id_is_no_confidence():
    case = CASES / "track-id-as-confidence"
    refusal = invoke("rrtrain", "score", case / "ids_only", case / "data", status=1).output
    assert "a.txt, line 2: the confidence 7" in refusal


@pytest.fixture(scope="module")
def val(demo_root):
    return rrdata.open_dataset(demo_root, "val")


@pytest.fixture(scope="module")
def found(val):
    return disturbed(val, np.random.default_rng(0))


def coco_file(
    path, found, image_id=lambda at, name: name, class_id=lambda label: label + 1, form=geometry.to_xywh
):
    records = [
        {"image_id": image_id(at, name), "category_id": class_id(label), "bbox": box, "score": score}
        for at, (name, one) in enumerate(found.items())
        for box, score, label in zip(
            form(one.boxes).tolist(), one.scores.tolist(), one.labels.tolist(), strict=True
        )
    ]
    path.write_text(json.dumps(records))
    return path


def as_coco(val, folder, names, image_ids, class_ids):
    """The split's objects alone, as a COCO file with no images."""
    content = {
        "images": [
            {"id": number, "file_name": f"{name}.jpg", "width": 960, "height": 540}
            for number, name in zip(image_ids, names, strict=True)
        ],
        "categories": [
            {"id": number, "name": name} for number, name in zip(class_ids, val.classes, strict=True)
        ],
        "annotations": [
            {"image_id": number, "category_id": class_ids[label], "bbox": box}
            for number, sample in zip(image_ids, val, strict=True)
            for box, label in zip(
                geometry.to_xywh(sample.boxes).tolist(), sample.labels.tolist(), strict=True
            )
        ],
    }
    (folder / "val.json").write_text(json.dumps(content))
    return folder / "val.json"


@pytest.fixture(scope="module")
def perfect(val):
    return {one.name: Detections(one.boxes, np.full(len(one.boxes), 0.9), one.labels) for one in val}


@pytest.mark.parametrize("protocol", ["visdrone", "coco"])
@pytest.mark.parametrize("form", FORMS)
def test_written_files_score_as_the_arrays_do(val, found, tmp_path, form, protocol):
    expected = rrtrain.score(found, val, protocol)
    assert 20 < expected.overall["AP"] < 90
    assert rrtrain.score(written(tmp_path, val, found, form), val, protocol) == expected


@pytest.mark.parametrize("class_ids", [range(10), range(1, 11), range(5, 35, 3)], ids=str)
@pytest.mark.parametrize("classes_by", ["ids", "from 0", "from 1", "ids - 1"])
@pytest.mark.parametrize("images_by", ["ids", "stems", "places"])
def test_the_boxes_decide_among_the_numberings_that_fit(
    val, perfect, tmp_path, class_ids, classes_by, images_by
):
    stems, image_ids = [1, 3, 20], [3, 20, 1]  # the same numbers, for other images
    data = as_coco(val, tmp_path, [f"{stem:06}" for stem in stems], image_ids, class_ids)
    images = {"ids": image_ids, "stems": stems, "places": [1, 2, 3]}[images_by]
    classes = {"ids": class_ids, "from 0": range(10), "from 1": range(1, 11)}.get(classes_by) or [
        number - 1 for number in class_ids
    ]
    results = coco_file(tmp_path / "found.json", perfect, lambda at, _: images[at], classes.__getitem__)
    assert invoke_json("rrtrain", "score", results, data)["AP"] == pytest.approx(100)


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_results_for_an_export_score_on_its_source(demo_root, val, perfect, tmp_path, form):
    rrdata.export_dataset(demo_root, tmp_path / "out", "coco", split="val")
    exported = rrdata.open_dataset(tmp_path / "out", "val")
    results = written(tmp_path / "results", exported, perfect, form)
    if form == "coco":
        text = json.loads((results / "results.json").read_text())
        bare = [{key: one[key] for key in ("image_id", "category_id", "bbox", "score")} for one in text]
        (results / "results.json").write_text(json.dumps(bare))
    (results / "classes.txt").unlink(missing_ok=True)
    assert rrtrain.score(results, val, "coco").overall["AP"] == pytest.approx(100)


@pytest.mark.parametrize(("form", "column", "step"), [("visdrone", 5, -1), ("yolo", 0, 1)])
def test_text_files_that_count_from_the_other_number(val, found, tmp_path, form, column, step):
    (written(tmp_path, val, found, form) / "classes.txt").unlink(missing_ok=True)
    for path in tmp_path.rglob("*.txt"):
        rows = np.loadtxt(path, delimiter="," if form == "visdrone" else None)
        rows[:, column] += step
        np.savetxt(path, rows)
    assert rrtrain.score(tmp_path, val) == rrtrain.score(found, val)


def test_an_even_case_is_refused_and_the_options_settle_it(tmp_path):
    data = write_split(tmp_path / "data", dict.fromkeys("ab", "0,0,40,40,1,4,0,0\n100,0,40,40,1,5,0,0"))
    boxes = np.array([[0, 0, 40, 40], [100, 0, 140, 40]])
    cars = {"a": Detections(boxes, np.array([0.9, 0.8]), np.array([3, 3]))}
    command = ["rrtrain", "score", coco_file(tmp_path / "classes.json", cars), data]
    assert "Set one with --numbering" in invoke(*command, status=1).output
    for numbering, name in (("visdrone", "car"), ("from-0", "van"), ("4=van, 9=bus", "van")):
        per_class = invoke_json(*command, "--numbering", numbering)["per_class"]
        assert [key for key, row in per_class.items() if row["AP"]] == [name]
    assert "must be" in invoke(*command, "--numbering", "odd", status=1).output
    assert "no class 'lorry'" in invoke(*command, "--numbering", "4=lorry", status=1).output

    both = {"a": cars["a"]._replace(labels=np.array([3, 4]))}
    command[2] = coco_file(tmp_path / "images.json", both, lambda *_: 1)
    assert "Set one with --image-numbering" in invoke(*command, status=1).output
    assert invoke_json(*command, "--image-numbering", "from-1")["AP"] == pytest.approx(50)


def test_another_order_of_classes_is_refused_unless_the_file_names_them(demo_root, val, perfect, tmp_path):
    order = sorted(val.classes)
    ids = [order.index(name) for name in val.classes]
    results = coco_file(tmp_path / "sorted.json", perfect, class_id=ids.__getitem__)
    assert "--numbering" in invoke("rrtrain", "score", results, demo_root, status=1).output
    listed = ",".join(f"{number}={name}" for number, name in enumerate(order))
    assert invoke_json("rrtrain", "score", results, demo_root, "--numbering", listed)["AP50"] > 99
    categories = [{"id": number, "name": name.upper()} for number, name in enumerate(order)]
    results.write_text(json.dumps({"categories": categories, "annotations": json.loads(results.read_text())}))
    assert invoke_json("rrtrain", "score", results, demo_root)["AP50"] > 99


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (lambda boxes: boxes, "two corners"),
        (lambda boxes: np.hstack([geometry.centres(boxes), geometry.sizes(boxes)]), "a centre and a size"),
        (lambda boxes: geometry.to_xywh(boxes) / (960, 540, 960, 540), "shares of the image"),
    ],
)
def test_boxes_in_another_form_are_refused(val, found, tmp_path, form, cause):
    with pytest.raises(InputError, match=cause):
        rrtrain.score(coco_file(tmp_path / "found.json", found, form=form), val)


def test_results_at_another_scale_or_with_muddled_classes_get_a_warning(val, found, rng, tmp_path):
    halved = {name: one._replace(boxes=one.boxes / 2) for name, one in found.items()}
    with pytest.warns(UserWarning, match="at their full size"):
        rrtrain.score(written(tmp_path / "halved", val, halved), val)
    muddled = {
        name: one._replace(labels=rng.integers(10, size=len(one.labels))) for name, one in found.items()
    }
    with pytest.warns(UserWarning, match="have the right class"):
        assert rrtrain.score(written(tmp_path / "muddled", val, muddled), val) == rrtrain.score(muddled, val)


def test_one_id_that_lies_on_another_class_is_refused(val, perfect, tmp_path):
    """As from a detector that was trained with the class before it dropped."""
    shifted = {name: one.relabelled(np.array([*range(8), -1, 8])) for name, one in perfect.items()}
    (written(tmp_path, val, shifted, "yolo") / "classes.txt").unlink()
    with pytest.raises(InputError, match="8=motor"):
        rrtrain.score(tmp_path, val)


def test_names_that_are_only_numbers_go_as_ids_and_comments_are_no_names(val, found, tmp_path):
    expected = rrtrain.score(found, val)
    path = coco_file(tmp_path / "found.json", found)
    path.write_text(
        json.dumps([one | {"category_name": str(one["category_id"])} for one in json.loads(path.read_text())])
    )
    assert rrtrain.score(path, val) == expected
    names = written(tmp_path / "yolo", val, found, "yolo") / "classes.txt"
    names.write_text("# names\n" + names.read_text())
    assert rrtrain.score(names.parent, val) == expected


def test_names_find_their_images():
    names = ["a/1", "b/1", "b/v1.2", "c/Only", "d_3", "e/d/3"]
    written = {"a_1": 0, "labels/b/1": 1, "v1.2": 2, "C:\\in\\ONLY.JPG": 3, "d_3": 4, "e_d_3": 5, "z": -1}
    assert find_named(list(written), names).tolist() == list(written.values())
    assert find_named(["x/only", "c/only"], names).tolist() == [-1, 3]
    with pytest.raises(InputError, match="could be for a/1 or b/1"):
        find_named(["1"], names)
    with pytest.raises(InputError, match="both 'x/only' and 'y/only'"):
        find_named(["x/only", "y/only"], names)


@pytest.mark.parametrize("protocol", ["visdrone", "coco"])
@pytest.mark.parametrize("mapped_in_training", [False, True])
def test_a_class_map_applies_to_labels_and_results(
    demo_root, val, perfect, tmp_path, protocol, mapped_in_training
):
    class_map = {"van": "car", "people": "drop", "bicycle": "other"}
    data = rrdata.open_dataset(demo_root, "val", class_map=class_map)
    labels = data.class_map.table[1:] if mapped_in_training else np.arange(10)
    results = coco_file(
        tmp_path / "found.json", {name: one.relabelled(labels) for name, one in perfect.items()}
    )
    options = [f"--map={old}={new}" for old, new in class_map.items()]
    scores = invoke_json("rrtrain", "score", results, demo_root, "--protocol", protocol, *options)
    before = rrtrain.score(perfect, val, protocol).objects
    assert scores["per_class"].keys() == before.keys() - class_map.keys()
    assert scores["per_class"]["car"]["objects"] == before["car"] + before["van"]
    assert scores["AP"] == pytest.approx(100)


def test_a_class_that_becomes_a_region_excuses_what_is_on_it(tmp_path):
    data = write_split(tmp_path / "data", {"a": "0,0,40,40,1,4,0,0\n100,0,40,40,1,5,0,0"})
    (tmp_path / "results").mkdir()
    (tmp_path / "results/a.txt").write_text("100,0,40,40,0.9,4\n0,0,40,40,0.8,4")
    for protocol in ("visdrone", "coco"):
        command = ["rrtrain", "score", tmp_path / "results", data, "--protocol", protocol, "--map"]
        assert invoke_json(*command, "van=ignore")["AP"] == pytest.approx(100)
        assert invoke_json(*command, "van=drop")["AP"] == pytest.approx(50)


def test_scoring_opens_only_the_images_that_it_needs(tmp_path):
    data = write_split(tmp_path / "data", {"a": "0,0,40,40,1,4,0,0"})
    (data / "images/a.jpg").write_bytes(b"")
    assert rrtrain.score({"a.jpg": ([[0, 0, 40, 40]], [0.5], [3])}, data).overall["AP"] == 100


def test_eval_maps_classes_as_in_training_and_then_as_asked(trained, demo_root, tmp_path):
    plain = invoke_json("rrtrain", "eval", trained, demo_root)["per_class"]
    options = ["--map", "van=car", "--map", "people=drop"]
    mapped = invoke_json("rrtrain", "eval", trained, demo_root, *options, "--out", tmp_path / "out")
    assert mapped["per_class"]["car"]["objects"] == plain["car"]["objects"] + plain["van"]["objects"]
    assert invoke_json("rrtrain", "score", tmp_path / "out", demo_root, *options)["AP"] == mapped["AP"]

    checkpoint = open_checkpoint(trained)
    renamed = tuple("auto" if name == "car" else name for name in checkpoint.classes)
    config = updated(checkpoint.config, {"data.class_map": {"car": "auto"}})
    (tmp_path / "auto.pt").write_bytes(checkpoint._replace(classes=renamed, config=config).to_bytes())
    assert (
        invoke_json("rrtrain", "eval", tmp_path / "auto.pt", demo_root)["per_class"]["auto"] == plain["car"]
    )

    # Such a class is now a region by default, but was trained on as a class before.
    rrdata.export_dataset(demo_root, tmp_path / "coco", "coco", split="val")
    labels = tmp_path / "coco/annotations/instances_val.json"
    labels.write_text(labels.read_text().replace('"car"', '"DontCare"'))
    old = tuple("DontCare" if name == "car" else name for name in checkpoint.classes)
    (tmp_path / "old.pt").write_bytes(checkpoint._replace(classes=old).to_bytes())
    assert (
        invoke_json("rrtrain", "eval", tmp_path / "old.pt", tmp_path / "coco")["per_class"]["DontCare"]["AP"]
        > 0
    )


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (([[0, 0, 9, 9]], [0.5, 0.4], [1]), "shapes"),
        (([[0, 0, 9, 9]], [0.5]), "expected"),
        (([[0, 0, 9, 9]], [np.nan], [1]), "NaN"),
        (([[0, 0, 9, 9]], [1], [0.5]), "not whole"),
        (([[0, 0, 9, 9]], [0.5], [10]), "0 to 9"),
        (([[0, 0, 9, 9]], [0.5], ["car"]), "expected"),
        (([[50, 50, 9, 9]], [0.5], [1]), "ends before"),
        (([[0.1, 0.1, 0.2, 0.2]], [0.5], [1]), "shares"),
    ],
)
def test_bad_arrays_are_refused(val, arrays, cause):
    with pytest.raises(InputError, match=cause):
        rrtrain.score(dict.fromkeys(val.names, arrays), val)


def test_arrays_may_be_empty_and_a_missing_image_is_a_warning(val, found):
    assert rrtrain.score(dict.fromkeys(val.names, ([], [], [])), val).overall["AP"] == 0
    with pytest.warns(UserWarning, match="2 images have no results"):
        rrtrain.score({val.names[0]: found[val.names[0]]}, val)
    with pytest.raises(InputError, match="nothing in the results matches"):
        rrtrain.score({"other": found[val.names[0]]}, val)


def test_a_csv_keeps_names_from_running_as_formulas_and_reads_back(tmp_path):
    data = rrdata.open_dataset(
        write_split(tmp_path / "data", {"=1+1": "0,0,40,40,1,4,0,0"}), class_map={"car": "@car, é"}
    )
    found = {"=1+1": Detections(np.array([[0.0, 0, 40, 40]]), np.array([0.5]), np.array([3]))}
    path = written(tmp_path / "out", data, found, "csv") / "results.csv"
    assert path.read_text("utf-8-sig").splitlines()[1] == "'=1+1.jpg,\"'@car, é\",0.5,0.0,0.0,40.0,40.0"
    assert rrtrain.score(path, data).overall["AP"] == 100


@pytest.fixture(scope="module")
def small_results(val, found, tmp_path_factory):
    few = {name: Detections._make(field[:3] for field in one) for name, one in found.items()}
    return Truth.of(val), {form: written(tmp_path_factory.mktemp(form), val, few, form) for form in FORMS}


PIECES = [
    b"",
    b"\n",
    b"\0",
    b"\xff",
    *b', ; " - . [ ] { } 0 7 e9 1e999 1e308 nan null true 99999999999999999999'.split(),
]


@settings(max_examples=400)
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@given(
    st.sampled_from(FORMS),
    st.integers(0, 3),
    st.lists(
        st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 3, 20, 5000]), st.sampled_from(PIECES)), max_size=3
    ),
)
def test_a_damaged_file_gives_scores_or_a_message(small_results, form, which, edits):
    truth, folders = small_results
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(folders[form], Path(scratch, "results"))
        files = sorted(folder.rglob("*.*"))
        path = files[which % len(files)]
        content = path.read_bytes()
        for place, length, piece in edits:
            at = int(place * len(content))
            content = content[:at] + piece + content[at + length :]
        path.write_bytes(content)
        try:
            scores = summarise(match(read_results(folder, truth).table, truth))
        except InputError:
            assert edits
        else:
            assert 0 <= scores.overall["AP"] <= 100
