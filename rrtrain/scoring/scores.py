"""A split's scores, as values, JSON and a table."""

from typing import Any, NamedTuple

Figures = dict[str, float]  # by metric, in percent
CAPS = (1, 10, 100, 500)
METRICS = ("AP", "AP50", "AP75", *(f"AR{cap}" for cap in CAPS))
NO_OBJECTS = "the split has no object outside ignored regions, so it has no score"
_TITLES = {"visdrone": "Official VisDrone protocol", "coco": "COCO protocol"}


class Scores(NamedTuple):
    protocol: str
    overall: Figures
    per_class: dict[str, Figures]  # classes with no object are left out
    objects: dict[str, int]

    def plain(self) -> dict[str, Any]:
        per_class = {
            name: {**figures, "objects": self.objects[name]} for name, figures in self.per_class.items()
        }
        return {"protocol": self.protocol, **self.overall, "per_class": per_class}


def as_figures(fractions: Any) -> Figures:
    return {metric: 100 * float(value) for metric, value in zip(METRICS, fractions, strict=True)}


def as_table(report: dict[str, Any]) -> str:
    """A table of `Scores.plain()`, with a row for the "stage1" scores if the report has them."""
    total = {"objects": sum(row["objects"] for row in report["per_class"].values())}
    rows = list(report["per_class"].items())
    if "stage1" in report:
        rows.append(("all, stage 1", report["stage1"] | total))
    rows.append(("all, final" if "stage1" in report else "all", report | total))
    width = max(len(name) for name, _ in [("class", None), *rows])
    lines = [
        f"{_TITLES[report['protocol']]}, in percent",
        f"{'class':{width}}{'objects':>9}" + "".join(f"{metric:>8}" for metric in METRICS),
    ]
    for name, row in rows:
        lines.append(
            f"{name:{width}}{row['objects']:9}" + "".join(f"{row[metric]:8.2f}" for metric in METRICS)
        )
    return "\n".join(lines)
