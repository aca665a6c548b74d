"""Any detector's results, from files or from arrays, as detections of a split's images and classes."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rrdata.datasets import AnyPath, Dataset, open_dataset
from rrdata.formats import NORMALISED
from rrdata.geometry import Floats, Ints
from rrdata.utils import FileError, InputError
from rrtrain.scoring.boxes import BoxTable
from rrtrain.scoring.matching import match
from rrtrain.scoring.naming import find_named
from rrtrain.scoring.numbering import number_classes, number_images, shortened, witnesses
from rrtrain.scoring.reading import read_written
from rrtrain.scoring.scores import Scores, summarise
from rrtrain.scoring.truth import Truth

Arrays = Mapping[str, Sequence[Any]]  # by image name: xyxy boxes, scores and labels
_MOST_PIXELS = 1e9


class Results(NamedTuple):
    """One detector's results for a split.

    Attributes:
        table: the detections.
        missing: the number of images with no result, and so no detections.
        unmatched: the number of images with results that are not in the split, and were left out.
        notes: how the files were read, for the user to see.
    """

    table: BoxTable
    missing: int
    unmatched: int
    notes: Sequence[str] = ()


def score(detections: Arrays | AnyPath, data: Dataset | AnyPath, protocol: str | None = None) -> Scores:
    """Score detections on a split, with no need for torch.

    Args:
        detections: for each image's name, `(boxes, scores, labels)`: (N, 4) xyxy pixels of the whole image,
            (N,) confidences, and (N,) positions in `data.classes`. Or the path of result files.
        data: the split, or a dataset's path, which stands for its only split or else val.
        protocol: "visdrone" or "coco". By default the former with VisDrone's own annotation files.
    """
    truth = Truth.of(as_split(data), protocol)
    return summarise(match(results_of(detections, truth).table, truth))


def as_split(data: Dataset | AnyPath) -> Dataset:
    return (
        data if isinstance(data, Dataset) else open_dataset(data, default_split="val", require_images=False)
    )


def results_of(source: Results | Arrays | AnyPath, truth: Truth) -> Results:
    """From arrays or a path, for a caller in Python, who is warned of images that do not pair up."""
    if isinstance(source, Results):
        return source
    is_path = isinstance(source, str | PathLike)
    results = read_results(Path(source), truth) if is_path else _from_arrays(source, truth.data)  # type: ignore[arg-type]
    if results.missing or results.unmatched:
        message = f"{results.missing} images have no results, and {results.unmatched} results have no image"
        warnings.warn(message, stacklevel=3)
    return results


def read_results(
    path: Path, truth: Truth, numbering: str | None = None, image_numbering: str | None = None
) -> Results:
    """Read result files, and work out what their ids stand for.

    Args:
        path: a folder of VisDrone or YOLO text files, a COCO results file, or a CSV file.
        truth: the split that they are for.
        numbering: of the classes, as for `--numbering`. By default the boxes decide.
        image_numbering: likewise, as for `--image-numbering`.
    """
    data = truth.data
    try:
        written = read_written(path, data)
        _require_pixels(written.table.xywh)
        places, by_image = number_images(written, truth, image_numbering)
        table, missing, unmatched = _placed(written.table, written.images, places, data)
        used, labels = table.labels_in_use()
        written = written._replace(classes=[written.classes[at] for at in used])
        pairs = witnesses(table, truth)
        if not numbering:
            _require_xywh(table, truth, len(pairs.objects))
        votes = np.array([labels[pairs.detections], truth.objects.labels[pairs.objects]])
        meant, by_class = number_classes(written, votes, data, numbering)
    except InputError as error:
        raise error if isinstance(error, FileError) else FileError(path, None, str(error)) from None

    names = [data.classes[label] if label >= 0 else "(not scored)" for label in meant]
    listed = [
        f"{key}={name}" for key, name in sorted(zip(written.classes, names, strict=True)) if key != name
    ]
    notes = [
        f"Image numbering: {by_image}. Class numbering: {by_class}"
        + (f" ({shortened(listed)})" if listed else ""),
        f"{missing} of {len(data)} images have no results, and so no detections",
    ]
    if unmatched:
        notes.append(f"{unmatched} results match no image and were left out")
    agreeing, paired = np.count_nonzero(meant[votes[0]] == votes[1]), votes.shape[1]
    if _are_astray(table, truth, paired):
        doubt = "hardly any detection lies on an object; are they for these images, at their full size?"
        warnings.warn(f"{path}: {doubt}", stacklevel=2)
    elif 3 * agreeing < paired:
        doubt = f"only {agreeing} of {paired} objects found have the right class; see --numbering"
        warnings.warn(f"{path}: {doubt}", stacklevel=2)
    return Results(table._replace(labels=meant[labels]), missing, unmatched, notes)


def _from_arrays(detections: Arrays, data: Dataset) -> Results:
    if not isinstance(detections, Mapping) or not all(
        isinstance(name, str | PathLike) for name in detections
    ):
        raise InputError("expected a dict from each image's name to its (boxes, scores, labels)")
    names, parts = list(map(str, detections)), []
    for name, arrays in zip(names, detections.values(), strict=True):
        try:
            boxes, scores, labels = map(np.asarray, arrays)
            boxes = boxes if boxes.size else boxes.reshape(0, 4)
            if boxes.shape[1:] != (4,) or not scores.shape == labels.shape == boxes.shape[:1]:
                raise ValueError(f"the shapes are {boxes.shape}, {scores.shape} and {labels.shape}")
            parts.append(np.concatenate([boxes, scores[:, None], labels[:, None]], axis=1, dtype=np.float64))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{name}: expected (N, 4) boxes, N scores and N labels, but: {error}") from error
        if not np.isfinite(parts[-1]).all() or (parts[-1][:, 5] % 1).any():
            raise InputError(f"{name}: a number is NaN or infinite, or a label is not whole")
    table = BoxTable.joined(parts)
    table.xywh[:, 2:] -= table.xywh[:, :2]
    faults = {
        "a box ends before it starts; boxes are left, top, right, bottom": (table.xywh[:, 2:] < 0).any(
            axis=1
        ),
        f"labels must be 0 to {len(data.classes) - 1}, for {shortened(data.classes)}": (table.labels < 0)
        | (table.labels >= len(data.classes)),
    }
    for cause, rows in faults.items():
        if rows.any():
            raise InputError(f"{names[table.images[rows.argmax()]]}: {cause}")
    _require_pixels(table.xywh)
    return Results(*_placed(table, names, find_named(names, data.names), data))


def _placed(table: BoxTable, keys: list[Any], places: Ints, data: Dataset) -> tuple[BoxTable, int, int]:
    """The rows that are for the split's images, and the numbers of missing and of unmatched images."""
    if keys and (places < 0).all():
        raise InputError(
            f"nothing in the results matches an image of the {data.split.name} split: "
            f"expected names such as {data.names[0]}, but they have {keys[0]}"
        )
    table = table._replace(images=places[table.images])
    missing = len(data) - len(set(places.tolist()) - {-1})
    return table.select(table.images >= 0), missing, int(np.count_nonzero(places < 0))


def _require_pixels(xywh: Floats) -> None:
    largest = np.abs(xywh).max(initial=0)
    if 0 < largest <= NORMALISED and (xywh % 1).any():
        raise InputError("the boxes look like shares of the image, but must be in pixels")
    if largest > _MOST_PIXELS:
        raise InputError(f"a box has the number {largest:g}, which is no place in an image")


def _are_astray(table: BoxTable, truth: Truth, on_objects: int) -> bool:
    return 10 * on_objects < min(len(table.images), len(truth.objects.images))


def _require_xywh(table: BoxTable, truth: Truth, on_objects: int) -> None:
    """Refuse boxes that lie on the objects only when their four numbers are read in another way."""
    if not _are_astray(table, truth, on_objects):
        return
    first, second = table.xywh[:, :2], table.xywh[:, 2:]
    readings = {
        "two corners": (first, (second - first).clip(0)),
        "a centre and a size": (first - second / 2, second),
    }
    for reading, halves in readings.items():
        if len(witnesses(table._replace(xywh=np.hstack(halves)), truth).objects) > max(10 * on_objects, 1):
            raise InputError(
                f"the boxes lie on the objects only if read as {reading}; convert them, or give --numbering "
                "to score them as they are"
            )
