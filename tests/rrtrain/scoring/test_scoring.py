import json
import tarfile
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import rrdata
from rrdata import geometry
from rrdata.geometry.softnms import soft_nms
from rrtrain.scoring import Truth, match
from rrtrain.scoring.boxes import BoxTable
from rrtrain.scoring.matching import SIZES, THRESHOLDS, outcomes
from tests.support import VECTORS, invoke, invoke_json, modules_loaded_by, write_split

CASES = json.loads((VECTORS / "scoring-cases.json").read_text())


def format_results(rows):
    return "".join("{},{},{},{},{},{:.0f},-1,-1\n".format(*row) for row in rows.tolist())


def result_rows(boxes, scores, labels):
    return np.column_stack([geometry.to_xywh(boxes).round(2).clip(0), scores, labels + 1])


def write_results(folder, texts):
    folder.mkdir()
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text)
    return folder


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_each_rule_of_the_official_toolkit(tmp_path, case):
    truth, results = (
        {str(n): "\n".join(image[key]) for n, image in enumerate(case["images"])}
        for key in ("annotations", "results")
    )
    write_split(tmp_path / "data", truth, (case["width"], case["height"]))
    report = invoke_json("rrtrain", "score", write_results(tmp_path / "results", results), tmp_path / "data")
    assert {key: report[key] for key in case["expected"]} == pytest.approx(case["expected"], abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "split", "missing"), [("val-simulated", "val", 0), ("test-dev-yolo11", "test-dev", 250)]
)
def test_whole_splits_match_the_official_toolkit(shared, full_size_root, tmp_path, name, split, missing):
    with tarfile.open(shared / "scoring/results.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((shared / "scoring/expected.json").read_text())[name]
    report = invoke_json("rrtrain", "score", tmp_path / name, full_size_root, "--split", split)
    assert {key: report[key] for key in expected} == pytest.approx(expected, abs=0.001)
    assert report["missing"] == missing


crowded_boxes = st.lists(
    st.tuples(*[st.integers(0, 4)] * 2, *[st.integers(6, 10)] * 2), min_size=1, max_size=10
).map(np.array)


@given(crowded_boxes, crowded_boxes)
def test_matching_equals_the_plain_greedy_rule(demo, objects, detections):
    ious = geometry.ious(geometry.from_xywh(detections), geometry.from_xywh(objects))
    expected = np.zeros((len(detections), 10), bool)
    for column, threshold in enumerate(THRESHOLDS):
        free = set(range(len(objects)))
        for row, overlaps in enumerate(ious):
            if options := [(overlaps[each], each) for each in free if overlaps[each] >= threshold]:
                free.remove(max(options)[1])
                expected[row, column] = True
    # Twice, since images must not take each other's objects.
    truth, results = (
        BoxTable.joined([np.column_stack([boxes, np.ones((len(boxes), 2))])] * 2)
        for boxes in (objects, detections)
    )
    twice = match(results, Truth(demo, "visdrone", truth, BoxTable.joined([]), {}))
    assert np.array_equal(outcomes(twice.true).T, np.tile(expected, (2, 1)))


@given(st.integers(0, 10_000), st.integers(0, 80))
def test_soft_nms_equals_the_plain_greedy_rule(seed, count):
    rng = np.random.default_rng(seed)
    boxes = geometry.from_xywh(np.hstack([rng.uniform(-20, 40, (count, 2)), rng.uniform(5, 40, (count, 2))]))
    scores, groups = rng.random(count).round(1), rng.integers(2, size=count)
    expected, waiting = scores.copy(), list(range(count))
    while waiting := [row for row in waiting if expected[row] >= 0.05]:
        best = waiting.pop(int(np.argmax(expected[waiting])))
        overlaps = geometry.ious(boxes[[best]], boxes[waiting])[0] * (groups[waiting] == groups[best])
        expected[waiting] *= np.exp(-(overlaps**2) / 0.5)
    np.testing.assert_allclose(soft_nms(boxes, scores, groups, 0.05), expected * (expected >= 0.05))


def test_missing_and_stray_files_are_counted_and_a_wrong_folder_refused(tmp_path):
    data = write_split(tmp_path / "data", dict.fromkeys("ab", "10,10,40,20,1,4,0,0"))
    results = write_results(tmp_path / "results", dict.fromkeys("az", "10,10,40,20,0.9,4,-1,-1"))
    output = invoke("rrtrain", "score", results, data).output
    assert "1 of 2 images have no results" in output
    assert "1 results match no image" in output
    assert "Official VisDrone protocol" in output
    assert invoke_json("rrtrain", "score", results, data)["per_class"]["car"]["AP"] == 50
    assert "torch" not in modules_loaded_by("rrtrain", "score", results, data)
    (results / "a.txt").unlink()
    assert "nothing in" in invoke("rrtrain", "score", results, data, status=1).output


@pytest.mark.parametrize("protocol", ["visdrone", "coco"])
def test_a_split_without_objects_has_no_score_and_no_detections_score_zero(tmp_path, protocol):
    results = write_results(tmp_path / "results", {"a": ""})
    data = write_split(tmp_path / "data", {"a": "0,0,99,99,0,0,0,0"})
    assert "no score" in invoke("rrtrain", "score", results, data, "--protocol", protocol, status=1).output
    write_split(data, {"a": "0,0,99,99,1,1,0,0"})
    assert invoke_json("rrtrain", "score", results, data, "--protocol", protocol)["AP"] == 0


@pytest.fixture
def noisy(demo_root, rng):
    """Each validation image with rows near its true boxes, and confident ones inside its ignored regions."""
    found = []
    for sample in rrdata.open_dataset(demo_root, "val"):
        hidden = np.hstack([sample.ignored[:, :2] + 5, sample.ignored[:, :2] + 20])
        boxes = np.vstack([sample.boxes + rng.normal(0, 1.5, sample.boxes.shape), hidden])
        scores = np.concatenate([rng.random(len(sample.boxes)), np.ones(len(hidden))])
        found.append(
            (sample, result_rows(boxes, scores, np.concatenate([sample.labels, np.full(len(hidden), 3)])))
        )
    return found


def test_cocos_protocol_equals_pycocotools(noisy, demo_root, tmp_path):
    rrdata.export_dataset(demo_root, tmp_path / "coco", "coco")
    detections = [
        {"image_id": number, "category_id": int(row[5]), "bbox": row[:4], "score": row[4]}
        for number, (_, rows) in enumerate(noisy, 1)
        for row in rows.tolist()
    ]
    (tmp_path / "results.json").write_text(json.dumps(detections))
    truth = COCO(tmp_path / "coco/annotations/instances_val.json")
    reference = COCOeval(truth, truth.loadRes(detections), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()

    text = write_results(tmp_path / "text", {sample.name: format_results(rows) for sample, rows in noisy})
    for arguments in (
        [tmp_path / "results.json", tmp_path / "coco"],
        [text, demo_root, "--protocol", "coco"],
    ):
        report = invoke_json("rrtrain", "score", *arguments)
        assert report["protocol"] == "coco"
        ours = [report[key] for key in ("AP", "AP50", "AP75", "AR1", "AR10", "AR100")]
        assert ours == pytest.approx(100 * reference.stats[[0, 1, 2, 6, 7, 8]], abs=1e-6)
    assert (
        "own annotation"
        in invoke("rrtrain", "score", text, tmp_path / "coco", "--protocol", "visdrone", status=1).output
    )


def test_cocos_cap_is_above_the_densest_image(tmp_path):
    rows = [f"{x},{y},8,8,1,1,0,0" for x in range(0, 300, 10) for y in range(0, 200, 10)]
    data, results = (
        write_split(tmp_path / "data", {"a": "\n".join(rows)}),
        write_results(tmp_path / "results", {"a": "\n".join(rows)}),
    )
    assert invoke_json("rrtrain", "score", results, data, "--protocol", "coco")["AP"] == pytest.approx(100)


def test_every_result_format_scores_alike(noisy, demo_root, tmp_path):
    def yolo_text(rows):
        shares = np.hstack([rows[:, :2] + rows[:, 2:4] / 2, rows[:, 2:4]]) / (960, 540, 960, 540)
        return "\n".join(
            " ".join(map(str, [int(row[5]) - 1, *box, row[4]])) for row, box in zip(rows, shares, strict=True)
        )

    def ultralytics_json(name, first):
        records = [
            {
                "image_id": sample.name,
                "category_id": int(row[5]) - 1 + first,
                "bbox": row[:4],
                "score": row[4],
            }
            for sample, rows in noisy
            for row in rows.tolist()
        ]
        (tmp_path / name).write_text(json.dumps(records))
        return tmp_path / name

    forms = [
        write_results(tmp_path / "visdrone", {sample.name: format_results(rows) for sample, rows in noisy}),
        write_results(tmp_path / "yolo", {sample.name: yolo_text(rows) for sample, rows in noisy}),
        *(ultralytics_json(f"from{first}.json", first) for first in (0, 1)),
    ]
    scores = [invoke_json("rrtrain", "score", form, demo_root)["AP"] for form in forms]
    assert 30 < scores[0] < 90
    assert scores == pytest.approx([scores[0]] * 4, abs=1e-6)
    (tmp_path / "yolo/val_0000.txt").write_text("3 0.5 0.5 0.1 0.1")
    assert "save_conf" in invoke("rrtrain", "score", tmp_path / "yolo", demo_root, status=1).output


@given(st.integers(0, 10_000))
@settings(max_examples=25)
def test_figures_by_size_equal_pycocotools(tmp_path_factory, seed):
    """Crowded boxes around the limits between sizes, with crowds and equal scores."""
    rng = np.random.default_rng(seed)

    def records(count):
        sides = rng.choice([8, 16, 32, 96], (count, 1)) * rng.choice([0.875, 1, 1.125], (count, 2))
        boxes = np.hstack([rng.integers(3, size=(count, 2)), sides]).tolist()
        places = rng.integers(1, 3, (count, 2)).tolist()
        return [
            {"image_id": at, "category_id": kind, "bbox": box}
            for (at, kind), box in zip(places, boxes, strict=True)
        ]

    objects = list({str(one): one for one in records(40)}.values())  # we drop repeated rows
    for number, one in enumerate(objects, 1):
        one |= {"id": number, "area": one["bbox"][2] * one["bbox"][3], "iscrowd": int(number % 15 == 0)}
    detections = [one | {"score": round(rng.random(), 1)} for one in records(60)]
    folder = tmp_path_factory.mktemp("sizes")
    images = [{"id": at, "file_name": f"i{at}.jpg", "width": 200, "height": 200} for at in (1, 2)]
    categories = [{"id": 1, "name": "car"}, {"id": 2, "name": "bus"}]
    (folder / "val.json").write_text(
        json.dumps({"images": images, "categories": categories, "annotations": objects})
    )
    (folder / "found.json").write_text(json.dumps(detections))
    numbering = ["--numbering", "ids", "--image-numbering", "ids"]
    ours = invoke_json("rrtrain", "score", folder / "found.json", folder / "val.json", *numbering)

    truth = COCO(folder / "val.json")
    reference = COCOeval(truth, truth.loadRes(detections), "bbox")
    limits = np.array([0, 8, 16, 32, 96, 1e4]) ** 2
    reference.params.areaRng = [[0, 1e8], *([low, high - 1e-6] for low, high in pairwise(limits))]
    reference.evaluate(), reference.accumulate()
    for band, size in enumerate(["all", *SIZES]):
        precision = reference.eval["precision"][:, :, :, band, -1]
        if (precision >= 0).any():
            figures = ours["per_size"][size] if band else ours
            assert figures["AP"] == pytest.approx(100 * precision[precision >= 0].mean())
        else:
            assert size not in ours["per_size"]
