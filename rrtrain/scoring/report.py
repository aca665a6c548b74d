"""The pages that show what a detector gets wrong, and how two detectors differ."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rrdata.datasets import Dataset
from rrdata.geometry import Ints
from rrdata.tools import Mark, Page, Picture, bar_chart, line_chart, require_replaceable
from rrdata.utils import FileError
from rrtrain.scoring.boxes import BoxTable
from rrtrain.scoring.comparing import Comparison
from rrtrain.scoring.matching import Matches
from rrtrain.scoring.mistakes import EXCUSED, KINDS, MISSED, RIGHT, Mistakes
from rrtrain.scoring.scores import score_rows, summarise
from rrtrain.scoring.truth import PROTOCOLS

REPORT, _GENERATOR = "index.html", "rrtrain"
_COLOURS = dict(zip(KINDS, ("#2fd06a", "#ff3df0", "#ffe01a", "#2fd8ff", "#ff8a1a", "#ff2a2a"), strict=False))
_WORST_IMAGES, _LINES_A_CHART, _MOST_CLASSES = 6, 10, 30  # the last is for charts and the confusion matrix
_COSTS = (
    "The AP50 that mending each kind of mistake alone would gain. A wrong class overlaps an object of "
    "another class by an IoU of 0.5 or more, a duplicate overlaps one that is already found, and a loose box "
    "overlaps one of its own class by 0.1 to 0.5. Any other false detection is on the background. An object "
    "is missed if no detection was meant for it."
)


def require_room_for_report(folder: Path, data: Dataset) -> None:
    """Refuse a `folder` where a report would replace a user's file, or become part of the split `data`."""
    data.require_outside(folder)
    require_replaceable(folder / REPORT, _GENERATOR)


def write_report(
    path: Path,
    matches: Matches,
    title: str,
    notes: Sequence[str] = (),
    history: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Write one detector's scores and mistakes as a self-contained page.

    Args:
        path: the HTML file. An earlier report there is replaced.
        matches: its detections, matched to the split.
        title: what was scored.
        notes: sentences to show under the title.
        history: the records of a run's metrics.jsonl, for its loss and AP curves.
    """
    page, scores = Page(_GENERATOR, title), summarise(matches)
    figures = ", ".join(f"{key} {scores.overall[key]:.2f}" for key in ("AP", "AP50", "AP75"))
    page.text(f"{figures}. {_about(matches)}", *notes)
    page.table("scores", score_rows(scores.plain()))
    if charts := list(_training_charts(history)):
        page.section("Training")
        page.charts(*charts)
    mistakes = Mistakes.of(matches)
    costs = mistakes.costs()
    page.section("Where AP is lost", _COSTS)
    page.table("costs", [["mistake", "AP50 lost"], *([kind, f"{cost:.2f}"] for kind, cost in costs.items())])
    page.charts(bar_chart("AP50 lost to each kind of mistake", list(costs.items()), "AP50"))
    _add_thresholds(page, mistakes)
    _add_confusion(page, mistakes)
    _add_worst_images(page, mistakes)
    page.write(path)


def write_comparison(path: Path, comparison: Comparison, a: str, b: str) -> None:
    """Write a page at `path` for a `comparison` of the sides called `a` and `b`."""
    page = Page(_GENERATOR, comparison.verdict)
    page.text(f"A is {a}, and B is {b}. {_about(comparison.sides[0][0])}", comparison.note)
    page.table("differences", comparison.rows())
    by_class, by_size = (
        bar_chart(
            f"B - A by {what}, with 95% intervals",
            [(name, one.difference) for name, one in part],
            "AP",
            [(one.low, one.high) for _, one in part],
        )
        for what, part in (
            ("class", list(comparison.per_class.items())[:_MOST_CLASSES]),
            ("size in pixels", list(comparison.per_size.items())),
        )
    )
    page.charts(by_class, by_size)

    sides = {
        name: [Mistakes.of(run) for run in side] for name, side in zip("AB", comparison.sides, strict=True)
    }
    costs = [np.mean([list(run.costs().values()) for run in side], axis=0) for side in sides.values()]
    rows = (
        [kind, f"{first:.2f}", f"{second:.2f}"]
        for kind, first, second in zip(KINDS[1:], *costs, strict=False)
    )
    page.section("Where AP is lost", _COSTS)
    page.table("costs", [["AP50 lost", *sides], *rows])
    for name, (first, *others) in sides.items():
        prefix = f"{name}, first run: " if others else f"{name}: "
        _add_thresholds(page, first, prefix)
        _add_confusion(page, first, prefix)
    _add_worst_images(page, first, prefix)
    page.write(path)


def _about(matches: Matches) -> str:
    data = matches.truth.data
    return f"{PROTOCOLS[matches.truth.protocol]}, in percent, on {len(data)} images of {data.split.name}."


def _training_charts(history: Sequence[Mapping[str, Any]]) -> Iterator[Picture]:
    for event, keys, up, caption in (
        ("train", ("loss",), "loss", "Training loss"),
        ("val", ("AP", "AP50"), "percent", "Validation scores"),
    ):
        if records := [record for record in history if record.get("event") == event]:
            steps = [record["step"] for record in records]
            lines = {key: (steps, np.array([record[key] for record in records], float)) for key in keys}
            yield line_chart(caption, lines, "step", up)


def _commonest(mistakes: Mistakes) -> Ints:
    """The labels that have the most objects, in their own order."""
    labels, counts = np.unique(mistakes.matches.truth.objects.labels, return_counts=True)
    return np.sort(labels[(-counts).argsort(kind="stable")[:_MOST_CLASSES]])


def _add_thresholds(page: Page, mistakes: Mistakes, prefix: str = "") -> None:
    truth, pooled = mistakes.matches.truth, mistakes.curve()
    curves = {truth.data.classes[label]: mistakes.curve(label) for label in np.unique(truth.objects.labels)}
    page.section(
        f"{prefix}Precision, recall and the best threshold",
        "At IoU 0.5, F1 is best when detections are kept from a score of {:.4g}: "
        "precision {:.1f}, recall {:.1f}, F1 {:.1f}.".format(*pooled.best()),
    )
    names = [truth.data.classes[label] for label in _commonest(mistakes)]
    charts = [
        line_chart(
            "Precision against recall, at IoU 0.5",
            {name: (curves[name].recall, curves[name].precision) for name in names[at : at + _LINES_A_CHART]},
            "recall",
            "precision",
            percent=True,
        )
        for at in range(0, len(names), _LINES_A_CHART)
    ]
    lines = {"precision": pooled.precision, "recall": pooled.recall, "F1": pooled.f1}
    by_score = {name: (pooled.scores, values) for name, values in lines.items()}
    page.charts(
        *charts, line_chart("All classes together", by_score, "score threshold", "percent", percent=True)
    )
    bests = [*((name, curve.best()) for name, curve in curves.items()), ("all", pooled.best())]
    rows = ([name, f"{score:.4g}", *(f"{value:.1f}" for value in rest)] for name, (score, *rest) in bests)
    page.table(f"thresholds{prefix[:1]}", [["class", "best threshold", "precision", "recall", "F1"], *rows])


def _add_confusion(page: Page, mistakes: Mistakes, prefix: str = "") -> None:
    classes, score = mistakes.matches.truth.data.classes, mistakes.curve().best()[0]
    shown = np.arange(len(classes)) if len(classes) <= _MOST_CLASSES else _commonest(mistakes)
    counts = mistakes.confusion(score)[np.ix_([*shown, -1], [*shown, -1])]
    page.section(
        f"{prefix}Confusion matrix",
        f"Rows are true classes and columns are detected ones, from a score of {score:.4g} and at IoU 0.5."
        + (f" These are the {len(shown)} commonest classes." if len(shown) < len(classes) else ""),
    )
    names = [classes[label] for label in shown]
    rows = ([name, *row] for name, row in zip([*names, "(no object)"], counts.tolist(), strict=True))
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    page.table(f"confusion{prefix[:1]}", [["", *names, "(not found)"], *rows], shades)


def _add_worst_images(page: Page, mistakes: Mistakes, prefix: str = "") -> None:
    found, truth, score = mistakes.matches.found, mistakes.matches.truth, mistakes.curve().best()[0]
    data, shown = truth.data, (found.scores >= score) & (mistakes.kinds != EXCUSED)
    missed = truth.objects.select(mistakes.missed(score))
    boxes = BoxTable._make(np.concatenate(pair) for pair in zip(found.select(shown), missed, strict=True))
    kinds = np.concatenate([mistakes.kinds[shown], np.full(len(missed.images), MISSED)])
    errors = np.bincount(boxes.images[kinds != RIGHT], minlength=len(data))
    page.section(f"{prefix}Worst images", f"Those with the most mistakes, from a score of {score:.4g}.")
    photos = []
    for image in (-errors).argsort(kind="stable")[: min(_WORST_IMAGES, np.count_nonzero(errors))].tolist():
        rows, marks = (boxes.images == image).nonzero()[0], []
        for row in rows[(-boxes.areas()[rows]).argsort()]:  # the pointer then finds small boxes on large ones
            kind, name = KINDS[kinds[row]], data.classes[boxes.labels[row]]
            title = f"{kind}: {name}" + ("" if kinds[row] == MISSED else f" {boxes.scores[row]:.2f}")
            marks.append(Mark(boxes.xywh[row].round(1).tolist(), _COLOURS[kind], title))
        counts = enumerate(np.bincount(kinds[rows]))
        caption = f"{data.names[image]}: " + ", ".join(
            f"{count} {KINDS[at]}" for at, count in counts if count
        )
        try:
            photos.append(Picture.of_photo(data.image_path(image), caption, marks))
        except FileError, OSError:  # scoring needs no images, so they may be elsewhere
            page.text(f"{caption}. Its image cannot be read.")
    page.photos(photos, _COLOURS)
