"""FillDuck in an Ultralytics training dataset. Ultralytics is AGPL, and nothing is imported from it."""

from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack, overload

import cv2
import numpy as np

from rrdata import geometry
from rrdata.adapters.paster import Added, FillDuckOptions, Paster
from rrdata.geometry import Objects, Warp
from rrdata.imaging import Canvas, Photo
from rrdata.sample import Sample, visible_parts
from rrdata.transforms import resize
from rrdata.utils import FileError, InputError

YoloDataset = TypeVar("YoloDataset")


class TrainingSamples(Sequence[Sample]):
    """Exactly the images and labels that a dataset trains on, after its `fraction`, `classes` and
    `single_cls`, at the photos' own size. Pass it as `donors=`.
    """

    def __init__(self, dataset: Any) -> None:
        _require_box_training(dataset)
        self._labels = dataset.labels
        names = dataset.data["names"]
        self.classes = ("item",) if dataset.single_cls else tuple(names[label] for label in range(len(names)))

    def __len__(self) -> int:
        return len(self._labels)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Sample | Self:
        if isinstance(index, slice):
            part = copy(self)
            part._labels = self._labels[index]
            return part
        entry = self._labels[index]
        photo = Photo(Path(entry["im_file"]))
        centres, sizes = np.hsplit(entry["bboxes"] * (photo.size * 2), 2)
        boxes, usable = visible_parts(np.hstack([centres - sizes / 2, centres + sizes / 2]), photo.size)
        objects = Objects.plain(boxes, entry["cls"].ravel().astype(np.int64)).select(usable)
        return Sample.assemble(photo, objects, classes=self.classes, name=photo.path.stem)

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))


def add_fillduck(dataset: YoloDataset, **options: Unpack[FillDuckOptions]) -> YoloDataset:
    """Make a YOLO or RT-DETR training dataset paste in every image that it loads, and return it.

    The hook is on `get_image_and_label`, so every mosaic tile passes through it and it outlasts
    `close_mosaic`. See `rrdata.adapters.paster.FillDuckOptions`.
    """
    samples = TrainingSamples(dataset)
    if "get_image_and_label" in vars(dataset):
        raise InputError("this dataset's get_image_and_label is hooked already")
    vars(dataset)["get_image_and_label"] = _Hook(dataset, samples, Paster(names=samples.classes, **options))
    return dataset


class _Hook:
    def __init__(self, dataset: Any, samples: TrainingSamples, paster: Paster) -> None:
        self._dataset, self._samples, self._paster = dataset, samples, paster

    def __call__(self, index: int) -> dict[str, Any]:
        item = type(self._dataset).get_image_and_label(self._dataset, index)
        sample, size = self._samples[index], item["img"].shape[1::-1]
        if tuple(item["ori_shape"][::-1]) != sample.size:
            raise FileError(
                Path(item["im_file"]), None, "Ultralytics reads it at another size; save it again"
            )
        # Plan at the photo's size, where donors are large enough and not stretched, but over the pixels that
        # are loaded already, so that the photo is not decoded again.
        loaded = Canvas.of(cv2.cvtColor(item["img"], cv2.COLOR_BGR2RGB))
        sample = sample.edited(canvas=loaded.moved(Warp.resizing(size, sample.size), sample.size))
        pasted = self._paster.fillduck(sample, self._paster.draws.from_torch())
        added = Added.between(sample, resize(pasted, size))
        if added is None:
            return item
        boxes = np.hstack([geometry.centres(added.boxes), geometry.sizes(added.boxes)]) / (size * 2)
        instances = item["instances"]
        instances.convert_bbox("xywh")
        instances.normalize(*size)
        instances.update(np.concatenate([instances.bboxes, boxes], dtype=instances.bboxes.dtype))
        item["cls"] = np.concatenate([item["cls"], added.labels[:, None]], dtype=item["cls"].dtype)
        item["img"] = cv2.cvtColor(added.image, cv2.COLOR_RGB2BGR)
        return item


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
