"""An Ultralytics dataset's photos and labels as samples."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from rrdata import geometry
from rrdata.adapters.classes import CallerClasses, sort_boxes
from rrdata.datasets import AnyPath, Records
from rrdata.formats import absolute, find_folder, list_files, read_table
from rrdata.geometry import Boxes, Floats, Objects, Size
from rrdata.imaging import IMAGE_SUFFIXES, Photo
from rrdata.sample import Sample, visible_parts
from rrdata.utils import InputError


class TrainingSamples(Sequence[Sample]):
    """Exactly what a dataset trains on, after its `fraction`, `classes` and `single_cls`, at full size.

    Args:
        dataset: an Ultralytics YOLO or RT-DETR training dataset.
        class_map: as for `rrdata.open_dataset`.
        roadmaps: a folder of road maps named like the images, or the one that `rrdata roadmap` wrote.
    """

    def __init__(
        self, dataset: Any, class_map: Mapping[str, str] | None = None, roadmaps: AnyPath | None = None
    ) -> None:
        _require_box_training(dataset)
        self.numbering = CallerClasses.of(class_names(dataset), class_map)
        self.classes = self.numbering.classes
        files = [entry["im_file"] for entry in dataset.labels]
        folders = [dataset.img_path] if isinstance(dataset.img_path, str | Path) else dataset.img_path
        inner = {str(absolute(Path(file).parent)) for file in files}
        top = os.path.commonpath([*inner, *(absolute(each) for each in folders if Path(each).is_dir())])
        names = [absolute(file).relative_to(top).with_suffix("").as_posix() for file in files]
        self._entries = list(zip(names, dataset.labels, strict=True))
        self._records = Records()
        self._roadmaps = {} if roadmaps is None else _roadmap_files(absolute(roadmaps), names)

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Sample | Self:
        if isinstance(index, slice):
            part = copy(self)
            part._entries = self._entries[index]
            return part
        name, entry = self._entries[index]
        key = (
            entry["im_file"],
            hash(entry["cls"].tobytes() + entry["bboxes"].tobytes()),
        )  # it may relabel them
        if sample := self._records.get(key):
            return sample
        sample = self._read(name, entry)
        return self._records.keep(key, sample, self._roadmaps.get(name), [])

    def _read(self, name: str, entry: dict[str, Any]) -> Sample:
        photo = Photo(Path(entry["im_file"]))
        objects, ignored, others = self._sorted(np.hstack([entry["cls"], entry["bboxes"]]), photo.size)
        road = self._roadmaps.get(name)
        sample = Sample.assemble(
            photo, objects, ignored=ignored, others=others, road=road, classes=self.classes, name=name
        )
        written = _written_rows(photo.path)
        if len(written) <= len(entry["cls"]) or not len(objects.boxes):
            return sample
        # Ultralytics left rows out, and may have sorted the rest; origins and exclusions count the file's.
        first = np.sort(np.unique(written, axis=0, return_index=True)[1])
        theirs = self._sorted(written[first], photo.size)[0].boxes
        return sample.edited(
            objects=sample.objects._replace(rows=geometry.ious(objects.boxes, theirs).argmax(axis=1))
        )

    def _sorted(self, rows: Floats, size: Size) -> tuple[Objects, Boxes, Boxes]:
        centres, sizes = np.hsplit(rows[:, 1:] * (size * 2), 2)
        boxes, usable = visible_parts(np.hstack([centres - sizes / 2, centres + sizes / 2]), size)
        # With `single_cls`, the file's numbers are past the one class.
        labels = self.numbering.table.take(rows[:, 0].astype(np.int64), mode="clip")
        return sort_boxes(boxes, labels, usable)

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))


def class_names(dataset: Any) -> tuple[str, ...]:
    """The `dataset`'s classes, in the order of their numbers."""
    names = dataset.data["names"]
    return ("item",) if dataset.single_cls else tuple(names[label] for label in range(len(names)))


def as_shares(boxes: Boxes, size: Size) -> Floats:
    """`boxes` as Ultralytics holds them: centres and sizes, as shares of an image of `size`."""
    return (np.hstack([geometry.centres(boxes), geometry.sizes(boxes)]) / (size * 2)).astype(np.float32)


def require_unhooked(dataset: Any) -> None:
    if "get_image_and_label" in vars(dataset):
        raise InputError("this dataset's get_image_and_label is hooked already")


def _written_rows(image: Path) -> Floats:
    """The rows of the label file that Ultralytics reads for this image."""
    file = Path(f"{os.sep}labels{os.sep}".join(str(image).rsplit(f"{os.sep}images{os.sep}", 1))).with_suffix(
        ".txt"
    )
    return read_table(file).values[:, :5] if file.is_file() else np.zeros((0, 5))


def _roadmap_files(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"the road map folder {folder} does not exist")
    folder = find_folder(folder, "train") or folder
    folder = find_folder(folder, "roadmap", "roadmaps") or folder
    files = list_files(folder, IMAGE_SUFFIXES)
    if unmapped := len(set(names) - files.keys()):
        message = f"{folder} has no road map for {unmapped} of {len(names)} images; theirs are estimated"
        warnings.warn(message, stacklevel=3)
    return {name: folder / file for name, file in files.items()}


def _require_box_training(dataset: Any) -> None:
    if not all(hasattr(dataset, name) for name in ("get_image_and_label", "labels", "data", "use_obb")):
        raise InputError(
            f"expected an Ultralytics YOLODataset or RTDETRDataset, not {type(dataset).__name__}"
        )
    if not dataset.augment:
        raise InputError('this is a validation dataset, which must stay as it is: check for mode == "train"')
    if dataset.use_segments or dataset.use_keypoints or dataset.use_obb:
        raise InputError("FillDuck adds upright boxes only, so the task must be detect")
    if any(len(entry.get("segments", ())) for entry in dataset.labels):
        raise InputError(
            "the labels are polygons, from which Ultralytics would rebuild the boxes and lose the pasted "
            "ones: convert them to boxes"
        )
    if dataset.channels != 3:
        raise InputError(f"FillDuck needs colour images, not {dataset.channels} channels")
