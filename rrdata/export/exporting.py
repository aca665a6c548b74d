"""The export itself."""

import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rrdata.datasets import AnyPath, Dataset, Survey, open_split, survey
from rrdata.export.crops import Crops
from rrdata.export.omissions import omissions
from rrdata.export.output import Entry, SplitOutput, write_texts
from rrdata.export.variants import Variants
from rrdata.fillduck import FillDuck
from rrdata.formats import chosen_splits, layout, make_writer
from rrdata.loading import RecipeSettings, Stream
from rrdata.transforms import Step
from rrdata.utils import InputError, require_outside, require_unused, staged

MANIFEST, _MANIFEST_VERSION = "manifest.json", 1


def export_dataset(
    root: AnyPath,
    out: AnyPath,
    form: str,
    *,
    split: str | None = None,
    class_map: Mapping[str, str] | None = None,
    copies: int = 0,
    tile: int | None = None,
    crops: int = 0,
    recipe: RecipeSettings | None = None,
    seed: int = 0,
    roadmaps: AnyPath | None = None,
    pasting: Callable[[Dataset], Step | None] = lambda data: FillDuck(donors=data),
) -> dict[str, int]:
    """Write every split, or one, in any format. Returns the number of images in each.

    A warning, and the manifest, name whatever is left out.

    Args:
        root: the dataset, as `open_dataset` takes it.
        out: a new or empty folder outside it.
        form: "visdrone", "yolo", "coco" or "voc".
        split: the only split to export.
        class_map: as `open_dataset` takes it.
        copies: pasted copies to add of each training image. Other splits are never augmented.
        tile: cut photos that are larger than this side into overlapping tiles.
        crops: write this many of the training recipe's crops in place of the training photos. The other
            splits are resized by the recipe's working scale.
        recipe: the settings of those crops; by default, the default recipe's.
        seed: of the pasting and the crops.
        roadmaps: a folder of the training images' road maps.
        pasting: makes the step that pastes, given the training split.
    """
    if min(copies, crops) < 0 or (tile is not None and tile < 32):
        raise InputError("copies and crops must not be negative, and a tile must be at least 32 pixels")
    if crops and (copies or tile):
        raise InputError("crops are already pasted and cut, so they do not go with copies or tiles")
    out = layout.absolute(out)
    require_unused(out)
    datasets = _open(layout.absolute(root), split, class_map, roadmaps, out)
    if (copies or crops) and "train" not in datasets:
        raise InputError("only a training split gets pasted copies or crops, and none is being exported")
    classes = {data.classes for data in datasets.values()}
    if len(classes) > 1:
        raise InputError("the splits have different classes; export them one at a time with --split")
    writer = make_writer(form, classes.pop())
    for name in datasets:
        writer.image_folder(name)  # it refuses a split that the format cannot have
    surveys = _check(datasets)
    left_out = {
        name: omissions(data, surveys[name], writer, name == "train") for name, data in datasets.items()
    }
    manifest: dict[str, Any] = {"version": _MANIFEST_VERSION, "format": form, "seed": seed}
    recipe = (recipe or RecipeSettings()).fitted(surveys["train"]) if crops else None

    entries: list[Entry] = []
    counts = {}
    with staged(out, last=MANIFEST) as folder:
        for name, data in datasets.items():
            trains = name == "train"
            step = pasting(data) if trains and copies else None
            if trains and copies and step is None:
                raise InputError("copies need a FillDuck, but pasting is off")
            variants = Variants(step, copies, tile, writer, trains, seed, recipe.scale if recipe else 1)
            output = SplitOutput(folder, writer, name, data)
            if trains and recipe:
                written = output.write_crops(
                    Crops(recipe.build(data), Stream(data, seed), len(data), crops, writer)
                )
            else:
                written = output.write_photos(variants)
            entries += written
            counts[name] = len(written)
            if variants.too_large:
                left_out[name].append(f"objects larger than a {tile}-pixel tile ({sum(variants.too_large)})")
        write_texts(folder, writer.root_files(list(datasets)))
        if recipe:
            longest = surveys.get("val", surveys["train"]).long_sides.max() * recipe.scale
            manifest |= {"crop": recipe.crop, "scale": recipe.scale, "longest_side": round(longest)}
        manifest["left_out"] = {name: phrases for name, phrases in left_out.items() if phrases}
        (folder / MANIFEST).write_text(json.dumps(manifest | {"images": entries}, indent=1))
    for name, phrases in manifest["left_out"].items():
        warnings.warn(f"left out of {name}: {'; '.join(phrases)}", stacklevel=2)
    return counts


def _open(
    root: Path, split: str | None, class_map: Mapping[str, str] | None, roadmaps: AnyPath | None, out: Path
) -> dict[str, Dataset]:
    """The splits by the names that they are written under."""
    found = {each.name: each for each in chosen_splits(root, split)}
    if len(found) == 1 and found.keys().isdisjoint(layout.SPLITS):
        asked = layout.split_name(split or "")
        found = {asked if asked in layout.SPLITS else "train": found.popitem()[1]}
    datasets: dict[str, Dataset] = {}
    for name in sorted(found, key=lambda name: name != "train"):
        maps = roadmaps if name == "train" else None
        data = datasets[name] = open_split(root, found[name], class_map=class_map, roadmaps=maps)
        data.require_outside(out)
        require_outside(out, [root, data.split.home])
    return datasets


def _check(datasets: dict[str, Dataset]) -> dict[str, Survey]:
    """Refuse splits with unusable files, before anything is written."""
    surveys = {}
    for note in dict.fromkeys(note for data in datasets.values() for note in data.notes):
        warnings.warn(note, stacklevel=3)
    for name, data in datasets.items():
        if name == "train":
            data.require_labels("a training split")
        elif not data.labelled:
            warnings.warn(
                f"the {name} split has no annotations, so only its images are exported", stacklevel=3
            )
        surveys[name] = survey(data, thorough=True)
        surveys[name].require_sound()
    return surveys
