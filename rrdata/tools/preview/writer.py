"""Writing a preview folder."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from rrdata.datasets import Dataset, Survey, survey
from rrdata.fillduck import FillDuck, default_fillduck
from rrdata.geometry import Ints, Pixels
from rrdata.imaging import encode
from rrdata.loading import RecipeSettings, Stream, fixed_size_recipe
from rrdata.targets import HeatmapTargets, Targets
from rrdata.tools.pages.page import is_page_from
from rrdata.tools.preview.epoch import PLANNED_CROPS, estimate_epoch
from rrdata.tools.preview.gallery import donor_gallery
from rrdata.tools.preview.page import GENERATOR, page_section, render_page
from rrdata.tools.preview.sheet import contact_sheet, sheet_row
from rrdata.tools.preview.stages import trace
from rrdata.utils import InputError, in_parallel, write_atomically

PAGE, SHEET = "index.html", "sheet.png"
_PHOTOS_OF_A_CLASS = 20
_USUAL_LONG_SIDE = 1500


def write_preview(
    data: Dataset,
    settings: RecipeSettings,
    targets: Targets,
    out: Path,
    count: int,
    seed: int,
    bank_images: int | None,
    ultralytics: int | None = None,
) -> list[str]:
    """Write the page and the sheet, and return a line on each sample and on the settings.

    Args:
        data: the split to show.
        settings: the recipe.
        targets: what to draw beside each crop.
        out: the folder to write to.
        count: how many of the first samples that training gets are shown.
        seed: training's seed.
        bank_images: so that a preview never waits, it uses only about so many photos; more if they are small.
        ultralytics: an `imgsz`, to show what Ultralytics receives at that size.
    """
    data.require_outside(out)
    _require_replaceable(out)
    surveyed = survey(data)
    settings = settings.fitted(surveyed)
    rows_used = _some_photos(surveyed, bank_images) if bank_images else np.arange(len(data))
    photos = data[rows_used]
    notes = []
    if ultralytics:
        recipe, settings, test_size = fixed_size_recipe(
            settings.model_copy(update={"crop": ultralytics}), photos
        )
        notes.append(f"These are RecipeTrainer's crops; validate and predict with imgsz={test_size}.")
    else:
        recipe = settings.build(photos)
    names = settings.fillduck, "default" if settings.fillduck == "paper" else "paper"
    rival = (
        FillDuck(settings.classes, donors=photos)
        if names[1] == "default"
        else FillDuck.paper(settings.classes)
    )
    stream, count = Stream(photos, seed), min(count, len(photos))
    kind = "heatmap" if isinstance(targets, HeatmapTargets) else "anchor matches"

    def show(position: int) -> tuple[dict[str, Any], Pixels, str]:
        stages = trace(photos, stream, recipe, rival, targets, position)
        return (
            page_section(stages, ultralytics),
            sheet_row(stages),
            f"{stages.original.name}: {stages.summary}",
        )

    sections, rows, lines = zip(*in_parallel(show, count, "drawing"), strict=True)
    with ThreadPoolExecutor(1) as pool:  # compressing leaves the interpreter free for planning
        sheet = pool.submit(encode, contact_sheet(list(rows), kind), ".png")
        epoch, pasting = estimate_epoch(data, surveyed, rows_used, stream, recipe), default_fillduck(recipe)
    notes += _notes(data, photos, settings)
    page = render_page(
        data.classes,
        names,
        about=[f"{len(data)} images in {data.split.name}, with seed {seed}.", *notes],
        epoch=epoch.rows,
        crops=len(data),
        planned=PLANNED_CROPS,
        gallery=donor_gallery(photos, epoch.uses, pasting),
        sections=sections,
        targets=kind,
    )
    write_atomically(out / PAGE, page)
    write_atomically(out / SHEET, sheet.result())
    return [*lines, *notes, *([f"{pasting.forecast}."] if pasting and pasting.forecast else [])]


def _some_photos(surveyed: Survey, wanted: int) -> Ints:
    """About `wanted` evenly spaced photos, or more if they are small, and some more of each rare class."""

    def spaced(rows: Ints, count: float) -> Ints:
        return rows[:: max(math.ceil(len(rows) / count), 1)]

    every = np.arange(len(surveyed.long_sides))
    smallness = np.clip(_USUAL_LONG_SIDE / max(np.median(surveyed.long_sides), 1), 1, 2.5) ** 2
    chosen, owners = spaced(every, wanted * smallness), every.repeat(surveyed.objects_per_image)
    labels = np.unique(surveyed.labels)
    each = np.clip(2 * wanted / max(len(labels), 1), 1, _PHOTOS_OF_A_CLASS)
    for label in labels:
        holders = np.unique(owners[surveyed.labels == label])
        if np.isin(holders, chosen).sum() < each / 2:
            chosen = np.union1d(chosen, spaced(holders, each))
    return chosen


def _notes(data: Dataset, photos: Dataset, settings: RecipeSettings) -> Iterator[str]:
    scales = ", ".join(f"{scale:g}" for scale in settings.scales)
    yield f"Crops of {settings.crop} pixels, at scales {scales}; --set preset=NAME shows a training preset's."
    if settings.scale != 1:
        yield f"The working scale is {settings.scale:g}."
    if len(photos) < len(data):
        yield (
            f"To be quick, crops and donors come from {len(photos)} of the images, rare classes' among them. "
            "With --whole-bank they are exactly those of training with this recipe."
        )


def _require_replaceable(out: Path) -> None:
    """An earlier preview may be replaced; a user's own files of the same names may not."""
    page = out / PAGE
    if (page.exists() or (out / SHEET).exists()) and not is_page_from(page, GENERATOR):
        raise InputError(f"{out} holds an {PAGE} or {SHEET} that is not a preview's; choose another --out")
