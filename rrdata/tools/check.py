"""A report on a dataset: what it holds, and every problem with its file and line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rrdata.datasets import AnyPath, Dataset, Survey, open_split, survey
from rrdata.formats import chosen_splits, layout, shared_images
from rrdata.geometry import Floats, Ints
from rrdata.targets import AnchorTargets
from rrdata.tools.advice import advise
from rrdata.transforms import PAPER_SCALES
from rrdata.utils import FileError

if TYPE_CHECKING:
    import pandas as pd

_TOTALS = ("images", "objects", "ignored_regions", "others", "dropped_rows")
_PROBLEMS_SHOWN = 50


class Problem(NamedTuple):
    """Something wrong with a file."""

    severity: str  # "error": the file cannot be used; "warning": it can
    split: str
    file: str
    line: int | None
    cause: str


@dataclass(frozen=True)
class DatasetReport:
    """What `check_dataset` found. As text, it is what `rrdata check` prints."""

    splits: dict[str, dict[str, Any]]  # each one's figures
    problems: list[Problem]  # errors first
    notes: Sequence[str] = ()  # how the dataset was read, where that is not obvious
    advice: Sequence[str] = ()  # on classes that are too rare and objects that are too small

    @property
    def errors(self) -> int:
        """The number of files that cannot be used."""
        return sum(problem.severity == "error" for problem in self.problems)

    def plain(self) -> dict[str, Any]:
        """JSON values: totals, each split's figures, the problems, the notes and the advice."""
        totals = {key: sum(split[key] for split in self.splits.values()) for key in _TOTALS}
        problems = [problem._asdict() for problem in self.problems]
        return totals | {
            "splits": self.splits,
            "problems": problems,
            "notes": list(self.notes),
            "advice": list(self.advice),
        }

    def frame(self) -> "pd.DataFrame":
        """A row for each split and class."""
        import pandas as pd

        return pd.DataFrame(
            {"split": split, "class": name, **row}
            for split, figures in self.splits.items()
            for name, row in figures["classes"].items()
        )

    def problems_frame(self) -> "pd.DataFrame":
        """A row for each problem."""
        import pandas as pd

        return pd.DataFrame(self.problems, columns=list(Problem._fields)).astype({"line": "Int64"})

    def __str__(self) -> str:
        lines = [line for name, figures in self.splits.items() for line in _split_lines(name, figures)]
        lines += [f"note: {note}" for note in self.notes] + [f"advice: {line}" for line in self.advice]
        lines.append(f"errors: {self.errors}; warnings: {len(self.problems) - self.errors}")
        for problem in self.problems[: max(_PROBLEMS_SHOWN, self.errors)]:
            lines.append(
                f"  {problem.severity}: {FileError(Path(problem.file), problem.line, problem.cause)}"
            )
        if len(self.problems) > max(_PROBLEMS_SHOWN, self.errors):
            lines.append("  --json lists the other warnings")
        return "\n".join(lines)


def check_dataset(
    root: AnyPath,
    split: str | None = None,
    *,
    class_map: Mapping[str, str] | None = None,
    crop: int = 512,
    anchors: AnchorTargets | None = None,
    anchor_input: int = 640,
) -> DatasetReport:
    """Read every label file and image of all splits, or of one.

    Args:
        root: the dataset, as `open_dataset` takes it.
        split: the only split to check.
        class_map: as `open_dataset` takes it.
        crop: objects larger than this at the recipe's least or greatest scale are counted.
        anchors: the anchors to match; by default YOLOv5's.
        anchor_input: anchors are matched at full size, and with each photo's long side shrunk to this.
    """
    splits, problems, datasets, advice = {}, [], [], []
    for each in chosen_splits(layout.absolute(root), split):
        try:
            data = open_split(root, each, class_map=class_map)
        except FileError as fault:
            problems += _problems("error", each.name, [fault])
            continue
        found = survey(data, thorough=True)
        splits[each.name] = _figures(data, found, crop, anchors or AnchorTargets(), anchor_input)
        problems += _problems("error", each.name, found.faults) + _problems(
            "warning", each.name, found.dropped
        )
        problems += [
            Problem("warning", each.name, str(path), None, "matches no image") for path in data.split.orphans
        ]
        if not data.labelled:
            problems.append(Problem("warning", each.name, str(data.split.folder), None, "has no annotations"))
        if each.name == "train" or each.name not in layout.SPLITS:
            advice += advise(data.classes, found, anchor_input)
        datasets.append(data)
    problems += _shared_images(datasets)
    notes = list(dict.fromkeys(note for data in datasets for note in data.notes))
    return DatasetReport(splits, sorted(problems, key=lambda problem: problem.severity), notes, advice)


def _problems(severity: str, split: str, faults: Sequence[FileError]) -> list[Problem]:
    return [Problem(severity, split, str(fault.path), fault.line, fault.cause) for fault in faults]


def _figures(
    data: Dataset, found: Survey, crop: int, anchors: AnchorTargets, anchor_input: int
) -> dict[str, Any]:
    sizes, longest = np.sqrt(found.sizes.prod(axis=1)), found.sizes.max(axis=1)
    shrinking = (
        (anchor_input / np.maximum(found.long_sides, 1)).astype(np.float32).repeat(found.objects_per_image)
    )
    unmatched = anchors.unmatched(found.sizes), anchors.unmatched(found.sizes * shrinking[:, None])

    def about(rows: Any) -> dict[str, Any]:
        count = len(sizes[rows])
        missed = [float(flags[rows].sum() / max(count, 1)) for flags in unmatched]
        return {
            "objects": count,
            **{f"size_{name}": value for name, value in _spread(sizes[rows]).items()},
            "too_large_for_crop": int((longest[rows] * min(PAPER_SCALES) > crop).sum()),
            "too_large_when_enlarged": int((longest[rows] * max(PAPER_SCALES) > crop).sum()),
            "no_anchor_share": missed[0],
            "no_anchor_share_resized": missed[1],
        }

    return {
        "format": data.format,
        "images": len(data),
        **about(slice(None)),
        "ignored_regions": found.ignored_regions,
        "others": found.others,
        "dropped_rows": len(found.dropped),
        "objects_per_image": _spread(found.objects_per_image) | {"max": int(found.objects_per_image.max())},
        "images_without_objects": int((found.objects_per_image == 0).sum()),
        "crop": crop,
        "anchor_input": anchor_input,
        "classes": {name: about(found.labels == label) for label, name in enumerate(data.classes)},
    }


def _spread(values: Floats | Ints) -> dict[str, float]:
    quantiles = np.percentile(values, [5, 50, 95]).tolist() if len(values) else [0, 0, 0]
    return {name: round(value, 1) for name, value in zip(("p5", "median", "p95"), quantiles, strict=True)}


def _shared_images(datasets: list[Dataset]) -> list[Problem]:
    """Images that are in two splits, named in the later; val is later than the train that gave them up."""
    problems = [
        Problem("warning", "val", str(twin), None, f"is also in train as {own}, and is left out there")
        for data in datasets
        for own, twin in (data.split.held_out or {}).items()
    ]
    for earlier, later in combinations([data.split for data in datasets], 2):
        for name, twin in shared_images(later, earlier).items():
            file = str(later.folder / later.images[name])
            problems.append(
                Problem("warning", later.name, file, None, f"identical to {twin} in {earlier.name}")
            )
    return problems


def _split_lines(name: str, figures: dict[str, Any]) -> list[str]:
    crowd = figures["objects_per_image"]
    rows = [*figures["classes"].items(), ("all", figures)]
    width = max(len(label) for label, _ in [("class", None), *rows])
    resized = f"at {figures['anchor_input']}"
    return [
        f"{name} ({figures['format']}): {figures['images']} images, {figures['objects']} objects, "
        f"{figures['ignored_regions']} ignored regions, {figures['others']} others",
        f"objects an image: median {crowd['median']:g}, 95th percentile {crowd['p95']:g}, "
        f"most {crowd['max']}; images with none: {figures['images_without_objects']}",
        f"objects too large for a {figures['crop']}-pixel crop: {figures['too_large_for_crop']}, "
        f"and {figures['too_large_when_enlarged']} at scale {max(PAPER_SCALES)}",
        f"{'':{width + 17}}{'size in pixels':>24}{'with no anchor':>22}",
        f"{'class':{width}}{'objects':>9}{'share':>8}{'5%':>8}{'median':>8}{'95%':>8}"
        f"{'full size':>12}{resized:>10}",
        *(
            f"{label:{width}}{row['objects']:9}{row['objects'] / max(figures['objects'], 1):8.1%}"
            f"{row['size_p5']:8.0f}{row['size_median']:8.0f}{row['size_p95']:8.0f}"
            f"{row['no_anchor_share']:12.1%}{row['no_anchor_share_resized']:10.1%}"
            for label, row in rows
        ),
        "",
    ]
