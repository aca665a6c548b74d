import html
import os
import re

import numpy as np
import pytest

import rrdata
import rrtrain
from rrtrain.scoring import Detections, Truth, match, summarise, table_of, write_comparison, write_report
from rrtrain.scoring.mistakes import KINDS, Mistakes
from tests.browser import in_browser
from tests.rrtrain.scoring.results import disturbed, written
from tests.support import contents, invoke, invoke_json, write_split

ODD_CLASS, ODD_FILE = "_<img src=x onerror=alert(1)> $\\frac$ 車 {{7}}", "<b>a & b's {{7}}"
CAR, VAN = 3, 4


def table_in(page, name):
    body = re.search(f'<table id="{name}">(.*?)</table>', page.read_text("utf-8"), re.S)[1]
    rows = (re.findall(r"<t[hd](?: [^>]*)?>(.*?)</t[hd]>", row) for row in body.split("</tr>")[:-1])
    return {html.unescape(title): cells for title, *cells in rows}


@pytest.mark.parametrize("protocol", ["visdrone", "coco"])
@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("wrong class", [(0, 0.9, CAR), (100, 0.8, VAN)]),
        ("loose box", [(0, 0.9, CAR), (120, 0.8, CAR)]),
        ("duplicate", [(0, 0.9, CAR), (1, 0.8, CAR), (100, 0.7, CAR)]),
        ("background", [(200, 0.95, CAR), (0, 0.9, CAR), (100, 0.8, CAR)]),
        ("missed", [(0, 0.9, CAR)]),
    ],
)
def test_all_that_is_lost_goes_to_the_one_mistake_made(tmp_path, protocol, kind, rows):
    data = rrdata.open_dataset(write_split(tmp_path, {"a": "0,0,40,40,1,4,0,0\n100,0,40,40,1,4,0,0"}))
    left, scores, labels = map(np.array, zip(*rows, strict=True))
    found = Detections(np.outer(left, [1, 0, 1, 0]) + np.array([0, 0, 40, 40]), scores, labels)
    matches = match(table_of([found]), Truth.of(data, protocol))
    lost = 100 - summarise(matches).overall["AP50"]
    assert lost > 15
    assert Mistakes.of(matches).costs() == pytest.approx(dict.fromkeys(KINDS[1:-1], 0) | {kind: lost})


@pytest.mark.parametrize("protocol", ["visdrone", "coco"])
def test_the_figures_agree_with_the_scorer(demo, demo_root, rng, tmp_path, protocol):
    found = disturbed(demo, rng, 3)
    options = [demo_root, "--split", "train", "--protocol", protocol, "--report", tmp_path / "report"]
    scores = invoke_json("rrtrain", "score", written(tmp_path / "results", demo, found), *options)
    page = tmp_path / "report/index.html"
    shown, confusion = table_in(page, "scores"), table_in(page, "confusion")
    sizes = {f"{size} px": row for size, row in scores["per_size"].items()}
    for name, row in (scores["per_class"] | sizes | {"all": scores}).items():
        assert shown[name][1:4] == [f"{row[key]:.2f}" for key in ("AP", "AP50", "AP75")]
    for name, row in scores["per_class"].items():
        assert sum(map(int, confusion[name])) == row["objects"]

    truth = Truth.of(demo, protocol)

    def at(threshold):
        kept = match(table_of([found[name].above(threshold) for name in demo.names]), truth)
        right, counted = np.count_nonzero(kept.true & 1), np.count_nonzero(~kept.excused & 1)
        return 200 * right / (counted + len(truth.objects.labels)), right

    threshold, *_, f1 = map(float, table_in(page, "thresholds")["all"])
    best, right = at(threshold * (1 - 5e-4))  # it is shown to four digits
    assert f1 == pytest.approx(best, abs=0.05)
    assert max(at(other)[0] for other in np.linspace(0, 1, 21)) <= best
    assert sum(int(confusion[name][label]) for label, name in enumerate(demo.classes)) == right
    mistakes = Mistakes.of(match(table_of(list(found.values())), truth))
    if protocol == "visdrone":  # whose AP is the whole area under the curve's envelope
        _, precision, recall = mistakes.curve(CAR)
        area = np.maximum.accumulate(precision[::-1])[::-1] @ np.diff(recall, prepend=0) / 100
        assert area == pytest.approx(scores["per_class"]["car"]["AP50"])


def test_a_report_replaces_only_a_report_and_needs_no_detection_or_image(tmp_path):
    data = write_split(tmp_path / "data", {"a": "0,0,40,40,1,4,0,0"})
    (tmp_path / "none.json").write_text("[]")
    command = ["rrtrain", "score", tmp_path / "none.json", data, "--report"]
    invoke(*command, tmp_path / "out")
    (data / "images/a.jpg").write_bytes(b"")
    invoke(*command, tmp_path / "out")
    assert table_in(tmp_path / "out/index.html", "costs")["missed"] == ["100.00"]
    assert "a: 1 missed. Its image cannot be read" in (tmp_path / "out/index.html").read_text("utf-8")
    (tmp_path / "index.html").write_text("my site")
    before = contents(tmp_path)
    for folder in (tmp_path, data / "images", tmp_path / "none.json"):
        assert "choose" in invoke(*command, folder, status=1).output
    assert contents(tmp_path) == before


def test_eval_writes_a_report(trained, demo_root, tmp_path):
    scores = invoke_json("rrtrain", "eval", trained, demo_root, "--report", tmp_path)
    assert table_in(tmp_path / "index.html", "scores")["all"][1] == f"{scores['AP']:.2f}"


PROBE = """return {
    text: page.body.innerText, width: page.documentElement.scrollWidth,
    images: [...page.images].map(image => image.naturalWidth && image.width),
    boxes: page.querySelectorAll("rect").length, markup: page.querySelectorAll("b, [onerror]").length,
}"""


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [1280, 375])
def test_a_browser_shows_both_pages_whole_and_odd_names_as_text(own_root, rng, tmp_path, width):
    name = ODD_FILE if os.name != "nt" else ODD_FILE[3:]
    for part, suffix in (("images", "jpg"), ("annotations", "txt")):
        (own_root / f"val/{part}/val_0000.{suffix}").rename(own_root / f"val/{part}/{name}.{suffix}")
    data = rrdata.open_dataset(own_root, "val", class_map={"car": ODD_CLASS})
    a, b = (disturbed(data, rng, noise) for noise in (3, 1))
    history = [{"step": step, "event": "train", "loss": 1 / step} for step in range(1, 900)]
    history.append({"step": 899, "event": "val", "AP": 3, "AP50": 9})
    matches = match(table_of(list(a.values())), Truth.of(data))
    write_report(tmp_path / "one/index.html", matches, ODD_FILE, history=history)
    write_comparison(tmp_path / "two/index.html", rrtrain.compare(a, b, data), ODD_FILE, "b")
    for folder, charts in (("one", 5), ("two", 6)):
        seen = in_browser(tmp_path / folder / "index.html", width, PROBE)
        assert seen["width"] <= width
        assert len(seen["images"]) == charts + len(data)
        assert min(seen["images"]) > 320
        assert seen["boxes"] > 50
        assert seen["markup"] == 0
        assert ODD_CLASS in seen["text"]
        assert f"{name}: " in seen["text"]
