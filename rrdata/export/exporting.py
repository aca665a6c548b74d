"""The export itself."""

import json
import shutil
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rrdata.datasets import AnyPath, Dataset, survey, with_roadmaps
from rrdata.export.variants import Variants
from rrdata.export.writers import WRITERS, Writer, Written
from rrdata.fillduck import FillDuck
from rrdata.formats import Annotations, chosen_splits, layout
from rrdata.imaging import Photo, encode
from rrdata.transforms import Step
from rrdata.utils import InputError, in_parallel, require_outside, require_unused, staged

MANIFEST, _MANIFEST_VERSION = "manifest.json", 1
_QUALITY = 95


def export_dataset(
    root: AnyPath,
    out: AnyPath,
    form: str,
    *,
    split: str | None = None,
    copies: int = 0,
    tile: int | None = None,
    seed: int = 0,
    roadmaps: AnyPath | None = None,
    pasting: Callable[[Dataset], Step | None] = lambda data: FillDuck(donors=data),
) -> dict[str, int]:
    """Write every split, or one, to a new or empty folder. Returns the number of images in each.

    Args:
        form: "visdrone", "yolo" or "coco".
        copies: pasted copies to add of each training image. Other splits are never augmented.
        tile: cut photos that are larger than this side into overlapping tiles.
        pasting: makes the step that pastes, given the training split.
    """
    if form not in WRITERS:
        raise InputError(f"there is no format {form!r}; the formats are {', '.join(WRITERS)}")
    if copies < 0 or (tile is not None and tile < 32):
        raise InputError("copies must not be negative, and a tile must be at least 32 pixels")
    out = layout.absolute(out)
    require_unused(out)
    datasets = _open(layout.absolute(root), split, roadmaps, out)
    if copies and "train" not in datasets:
        raise InputError("only a training split gets pasted copies, and none is being exported")
    if form == "yolo" and (odd := [name for name in datasets if name not in layout.SPLITS]):
        raise InputError(
            f"YOLO has no place for a split called {odd[0]}; export it alone with --split {odd[0]}"
        )
    classes = {data.classes for data in datasets.values()}
    if len(classes) > 1:
        raise InputError("the splits have different classes; export them one at a time with --split")
    writer = WRITERS[form](classes.pop())

    entries, counts = [], {}
    with staged(out, last=MANIFEST) as folder:
        for name, data in datasets.items():
            trains = name == "train"
            step = pasting(data) if trains and copies else None
            if trains and copies and step is None:
                raise InputError("copies need a FillDuck, but pasting is off")
            variants = Variants(step, copies, tile, trains and not writer.keeps_regions, seed)
            work = partial(_export_image, data, variants, writer, name, folder)
            written = [image for some in in_parallel(work, len(data), f"exporting {name}") for image in some]
            if len({image.name.lower() for image in written}) < len(written):
                raise InputError(
                    f"two exported images of {name} would have the same name; was it exported before?"
                )
            _write_all(folder, writer.label_files(name, written, data))
            entries += [image.origin for image in written]
            counts[name] = len(written)
        manifest = {"version": _MANIFEST_VERSION, "format": form, "seed": seed, "images": entries}
        _write_all(
            folder, writer.root_files(list(datasets)) | {Path(MANIFEST): json.dumps(manifest, indent=1)}
        )
    return counts


def _open(root: Path, split: str | None, roadmaps: AnyPath | None, out: Path) -> dict[str, Dataset]:
    """Checked splits by the names that they are written under."""
    found, datasets = chosen_splits(root, split), {}
    for each in found:
        name = each.name
        if name not in layout.SPLITS and len(found) == 1:
            name = (
                layout.split_name(split) if split and layout.split_name(split) in layout.SPLITS else "train"
            )
        opened = each.open()
        data = datasets[name] = Dataset(
            with_roadmaps(opened, roadmaps) if name == "train" else opened._replace(roadmaps=None)
        )
        data.require_outside(out)
        require_outside(out, [root, opened.home])
        if name == "train":
            data.require_labels("a training split")
        elif not data.labelled:
            warnings.warn(
                f"the {name} split has no annotations, so only its images are exported", stacklevel=3
            )
        survey(data, thorough=True).require_sound()
    return datasets


def _export_image(
    data: Dataset, variants: Variants, writer: Writer, split: str, folder: Path, index: int
) -> list[Written]:
    source, written = data.image_path(index), []
    for name, sample, details in variants.of(data[index], index):
        untouched = (
            isinstance(sample.canvas.source, Photo) and not sample.canvas.layers and "tile" not in details
        )
        suffix = (
            source.suffix if untouched else ".jpg" if source.suffix.lower() in (".jpg", ".jpeg") else ".png"
        )
        file = writer.images(split) / f"{name}{suffix}"
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        if untouched:
            shutil.copyfile(source, folder / file)
        else:
            (folder / file).write_bytes(encode(sample.image, suffix, _QUALITY))
        origin: dict[str, Any] = {
            "file": file.as_posix(),
            "split": split,
            "source": data.split.images[data.names[index]],
        }
        origin |= details | ({"pasted": int(sample.pasted.sum())} if "copy" in details else {})
        written.append(
            Written(
                name,
                data.names[index],
                suffix,
                sample.size,
                Annotations(sample.objects, sample.ignored, sample.others),
                origin,
            )
        )
    return written


def _write_all(folder: Path, files: dict[Path, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
