"""A split's scores, as values, JSON and a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rrdata.geometry import Floats
from rrtrain.scoring.curves import precisions
from rrtrain.scoring.matching import SIZES, THRESHOLDS, Matches, bands_of, in_band
from rrtrain.scoring.truth import PROTOCOLS

Figures = dict[str, float]  # by metric, in percent
CAPS = (1, 10, 100, 500)
PRECISIONS = ("AP", "AP50", "AP75")
METRICS = (*PRECISIONS, *(f"AR{cap}" for cap in CAPS))


class Scores(NamedTuple):
    """Figures in percent. Classes and sizes with no object are left out.

    Attributes:
        protocol: "visdrone" or "coco".
        overall: AP, AP50, AP75, AR1, AR10, AR100 and AR500.
        per_class: the same for each class.
        objects: the number of each class.
        per_size: AP, AP50, AP75 and the number of "objects" for each range of sizes, such as "8-16" pixels.
    """

    protocol: str
    overall: Figures
    per_class: dict[str, Figures]
    objects: dict[str, int]
    per_size: dict[str, Figures]

    def plain(self) -> dict[str, Any]:
        """As `rrtrain score --json` prints them."""
        per_class = {name: row | {"objects": self.objects[name]} for name, row in self.per_class.items()}
        return {"protocol": self.protocol, **self.overall, "per_class": per_class, "per_size": self.per_size}


def summarise(matches: Matches) -> Scores:
    """The scores of `matches`."""
    truth, classes = matches.truth, matches.truth.data.classes
    curves, objects = precisions(matches), np.bincount(truth.objects.labels, minlength=len(classes))
    means, sizes = in_percent(curves.mean()[0]), np.bincount(bands_of(truth.objects))
    # A detection's part in its class's recall is the share of the thresholds at which it is true.
    parts = np.array([bits.bit_count() for bits in range(2 ** len(THRESHOLDS))])[in_band(matches.true, 0)]
    hits = [np.bincount(matches.found.labels, parts * (matches.ranks < cap), len(classes)) for cap in CAPS]
    recalls = 100 * np.transpose(hits) / len(THRESHOLDS) / np.maximum(objects, 1)[:, None]
    table = np.column_stack([in_percent(curves.values[0, 0]), recalls])
    overall = [*means[0], *np.average(recalls, axis=0, weights=curves.shares[0, 0])]
    return Scores(
        truth.protocol,
        dict(zip(METRICS, map(float, overall), strict=True)),
        {classes[at]: dict(zip(METRICS, table[at].tolist(), strict=True)) for at in objects.nonzero()[0]},
        {classes[at]: int(objects[at]) for at in objects.nonzero()[0]},
        {
            SIZES[band - 1]: dict(
                zip(PRECISIONS, means[band].tolist(), strict=True), objects=int(sizes[band])
            )
            for band in sizes.nonzero()[0]
        },
    )


def in_percent(by_threshold: Floats) -> Floats:
    """AP, AP50 and AP75 in place of the last axis."""
    return 100 * np.stack([by_threshold.mean(axis=-1), by_threshold[..., 0], by_threshold[..., 5]], axis=-1)


def score_rows(scores: dict[str, Any]) -> list[list[str]]:
    """The cells of a table of `Scores.plain()`, with a row for the "stage1" scores if it has them."""
    total = {"objects": sum(row["objects"] for row in scores["per_class"].values())}
    rows = list(scores["per_class"].items())
    rows += [(f"{size} px", row) for size, row in scores.get("per_size", {}).items()]  # older runs have none
    if "stage1" in scores:
        rows.append(("all, stage 1", scores["stage1"] | total))
    rows.append(("all, final" if "stage1" in scores else "all", scores | total))
    return [
        ["class or size", "objects", *METRICS],
        *(
            [name, str(row["objects"]), *(f"{row[key]:.2f}" if key in row else "" for key in METRICS)]
            for name, row in rows
        ),
    ]


def as_table(scores: dict[str, Any]) -> str:
    """`Scores.plain()`, or a run's scores.json, as text."""
    return f"{PROTOCOLS[scores['protocol']]}, in percent\n{aligned(score_rows(scores))}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Cells in columns: the first to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]) for name, *cells in rows
    )
    return "\n".join(map(str.rstrip, lines))
