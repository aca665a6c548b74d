"""Each format's folders and label files."""

import json
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from rrdata import geometry
from rrdata.datasets import Dataset
from rrdata.formats import Annotations, coco, visdrone, yolo
from rrdata.geometry import Size
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import InputError


class Written(NamedTuple):
    """An exported image."""

    name: str
    source: str  # the name of the image that it came from
    suffix: str
    size: Size
    annotations: Annotations
    origin: dict[str, Any]  # its entry in the manifest


class Writer(ABC):
    keeps_regions = True

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes

    def images(self, split: str) -> Path:
        return Path(split, "images")

    @abstractmethod
    def label_files(self, split: str, images: list[Written], source: Dataset) -> dict[Path, str]:
        """The text of each of a split's label files."""

    def root_files(self, splits: Sequence[str]) -> dict[Path, str]:
        return {}


class VisDroneWriter(Writer):
    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__(classes)
        foreign = [name for name in classes if name not in VISDRONE_CLASSES]
        if foreign:
            raise InputError(f"VisDrone's format has no class {foreign[0]!r}; export as yolo or coco")
        self._labels = np.array([VISDRONE_CLASSES.index(name) for name in classes])

    def label_files(self, split: str, images: list[Written], source: Dataset) -> dict[Path, str]:
        def text(found: Annotations) -> str:
            objects = found.objects._replace(labels=self._labels[found.objects.labels])
            return visdrone.format_annotations(visdrone.annotation_rows(found._replace(objects=objects)))

        folder = Path(split, "annotations")
        return {folder / f"{image.name}.txt": text(image.annotations) for image in images if source.labelled}


class YoloWriter(Writer):
    keeps_regions = False

    def images(self, split: str) -> Path:
        return Path("images", split)

    def label_files(self, split: str, images: list[Written], source: Dataset) -> dict[Path, str]:
        return {
            Path("labels", split, f"{image.name}.txt"): yolo.format_labels(
                image.annotations.objects, image.size
            )
            for image in images
            if source.labelled
        }

    def root_files(self, splits: Sequence[str]) -> dict[Path, str]:
        # With no `path`, the folder can move. Ultralytics wants both keys, and calls test-dev "test".
        keys = {split: "test" if split == "test-dev" and "test" not in splits else split for split in splits}
        content = {"train": None, "val": None} | {
            key: self.images(split).as_posix() for split, key in keys.items()
        }
        for key in (key for key, folder in content.items() if folder is None):
            warnings.warn(f"data.yaml has no {key} split, which Ultralytics needs for training", stacklevel=1)
        names = {"names": dict(enumerate(self.classes))}
        return {Path("data.yaml"): yaml.safe_dump(content | names, sort_keys=False, allow_unicode=True)}


class CocoWriter(Writer):
    def images(self, split: str) -> Path:
        return Path("images", split)

    def label_files(self, split: str, images: list[Written], source: Dataset) -> dict[Path, str]:
        # COCO's score holds a crowd to its class, so a split that is scored lists each region for all.
        classes = range(1 if split == "train" else len(self.classes))

        def records(number: int, image: Written) -> list[dict[str, Any]]:
            crowds = coco.crowds_of(source.split.labels, image.source, image.annotations.ignored, classes)
            if source.format == "coco":  # its own crowds are in the coordinates of the whole photo
                corner = image.origin.get("tile", [0, 0])[:2]
                boxes = geometry.clip(geometry.from_xywh(crowds) - corner * 2, image.size)
                crowds = np.column_stack([geometry.to_xywh(boxes), crowds[:, 4]])[geometry.has_area(boxes)]
            return coco.annotation_records(image.annotations.objects, crowds, number)

        annotations = (record for numbered in enumerate(images, 1) for record in records(*numbered))
        head = {
            "info": {"description": "exported by rrdata"},
            "categories": [{"id": label + 1, "name": name} for label, name in enumerate(self.classes)],
            "images": [
                {
                    "id": number,
                    "file_name": image.name + image.suffix,
                    "width": image.size[0],
                    "height": image.size[1],
                }
                for number, image in enumerate(images, 1)
            ],
        }
        # Joined as text, since a million annotations as dictionaries would take a gigabyte.
        lines = ",\n".join(
            json.dumps({"id": number} | record) for number, record in enumerate(annotations, 1)
        )
        return {
            Path(
                "annotations", f"instances_{split}.json"
            ): f'{json.dumps(head)[:-1]}, "annotations": [\n{lines}\n]}}\n'
        }


WRITERS: dict[str, type[Writer]] = {"visdrone": VisDroneWriter, "yolo": YoloWriter, "coco": CocoWriter}
