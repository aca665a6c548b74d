"""Writing a preview folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rrdata.datasets import Dataset, survey
from rrdata.fillduck import FillDuck
from rrdata.geometry import Ints, Pixels
from rrdata.imaging import encode
from rrdata.loading import RecipeSettings, Stream
from rrdata.targets import HeatmapTargets, Targets
from rrdata.tools.preview.page import GENERATOR, page_section, render_page
from rrdata.tools.preview.sheet import contact_sheet, sheet_row
from rrdata.tools.preview.stages import trace
from rrdata.utils import InputError, in_parallel, write_atomically

PAGE, SHEET = "index.html", "sheet.png"
_SIZED_IMAGES = 500  # enough to choose the working scale


def write_preview(
    data: Dataset,
    settings: RecipeSettings,
    targets: Targets,
    out: Path,
    count: int,
    seed: int,
    bank_images: int | None,
) -> list[str]:
    """Show the first `count` samples that training gets with this seed, and return a line on each.

    So that a preview never waits, the donor bank is made from at most `bank_images` images.
    """
    data.require_outside(out)
    _require_replaceable(out)
    if settings.working_scale == "auto":
        settings = settings.fitted(survey(data.thinned(_SIZED_IMAGES)))
    donors = data.thinned(bank_images or len(data))
    recipe = settings.build(donors)
    names = settings.fillduck, "default" if settings.fillduck == "paper" else "paper"
    rival = (
        FillDuck(settings.classes, donors=donors)
        if names[1] == "default"
        else FillDuck.paper(settings.classes)
    )
    stream, count = Stream(data, seed), min(count, len(data))
    kind = "heatmap" if isinstance(targets, HeatmapTargets) else "anchor matches"

    def show(position: int) -> tuple[dict[str, Any], Pixels, Ints, str]:
        stages = trace(stream, recipe, rival, targets, position)
        counts = [
            np.bincount(each.labels, minlength=len(data.classes))
            for each in (stages.before, stages.rival, stages.pasted)
        ]
        return (
            page_section(stages),
            sheet_row(stages),
            np.array(counts),
            f"{stages.original.name}: {stages.summary}",
        )

    sections, rows, counts, lines = zip(*in_parallel(show, count, "drawing"), strict=True)
    notes = list(_notes(data, donors, settings))
    about = [
        f"The first {count} samples with seed {seed}, of {len(data)} images in {data.split.name}.",
        *notes,
    ]
    page = render_page(list(sections), data.classes, np.sum(counts, axis=0), about, names, kind)
    write_atomically(out / PAGE, page)
    write_atomically(out / SHEET, encode(contact_sheet(list(rows), kind), ".png"))
    return [*lines, *notes]


def _notes(data: Dataset, donors: Dataset, settings: RecipeSettings) -> Iterator[str]:
    scales = ", ".join(f"{scale:g}" for scale in settings.scales)
    yield f"Crops of {settings.crop} pixels, at scales {scales}; --set preset=NAME shows a training preset's."
    if settings.scale != 1:
        yield f"The working scale is {settings.scale:g}."
    if settings.fillduck == "default" and settings.bank and len(donors) < len(data):
        yield (
            f"To be quick, donors come from a smaller bank, of {len(donors)} images. "
            "With --whole-bank the pastes are exactly those of training with this recipe."
        )


def _require_replaceable(out: Path) -> None:
    """An earlier preview may be replaced; a user's own files of the same names may not."""
    page = out / PAGE
    if page.exists() or (out / SHEET).exists():
        stamp = f'<meta name="generator" content="{GENERATOR}">'.encode()
        if not (page.is_file() and stamp in page.read_bytes()):
            raise InputError(
                f"{out} holds an {PAGE} or {SHEET} that is not a preview's; choose another --out"
            )
