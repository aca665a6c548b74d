"""Writing COCO JSON files."""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rrdata import geometry
from rrdata.formats.annotations import Annotations
from rrdata.formats.writer import Files, Writer, WrittenSplit


class CocoWriter(Writer):
    """images/SPLIT and annotations/instances_SPLIT.json with the `classes`. Regions become crowds."""

    keeps_regions = True

    def image_folder(self, split: str) -> Path:
        return Path("images", split)

    def label_files(self, split: WrittenSplit) -> Files:
        # Tiles and copies are numbered after the source's own images.
        known, categories = split.ids.images, split.ids.categories
        fresh = count(1 + max((int(each) for each in known.values() if str(each).isdecimal()), default=0))
        ids = [known[image.name] if image.name in known else next(fresh) for image in split.images]
        head = {
            "info": {"description": "exported by rrdata"},
            "categories": [
                {"id": id_, "name": name} for id_, name in zip(categories, self.classes, strict=True)
            ],
            "images": [
                {"id": id_, "file_name": name + suffix, "width": size[0], "height": size[1]}
                for id_, (name, suffix, size, _) in zip(ids, split.images, strict=True)
            ],
        }
        # COCO's score holds a crowd to its class, so a split that is scored lists each region for all.
        crowded = range(1 if split.name == "train" else len(self.classes))
        records = (
            {"image_id": id_} | record
            for id_, image in zip(ids, split.images, strict=True)
            for record in _records(image.annotations, categories, crowded)
        )
        # Joined as text, since a million annotations as dictionaries would take a gigabyte.
        lines = ",\n".join(json.dumps({"id": number} | record) for number, record in enumerate(records, 1))
        text = f'{json.dumps(head)[:-1]}, "annotations": [\n{lines}\n]}}\n'
        yield Path("annotations", f"instances_{split.name}.json"), text


def _records(found: Annotations, categories: list[int], crowded: Sequence[int]) -> Iterator[dict[str, Any]]:
    def record(box: list[float], label: float, crowd: int) -> dict[str, Any]:
        area = round(box[2] * box[3], 3)
        return {"category_id": categories[int(label)], "bbox": box, "area": area, "iscrowd": crowd}

    objects = found.objects
    boxes = geometry.to_xywh(objects.boxes.astype(np.float64)).round(3).tolist()
    for box, label, cut, hidden in zip(
        boxes, objects.labels.tolist(), objects.truncated.tolist(), objects.occlusion.tolist(), strict=True
    ):
        yield record(box, label, 0) | {"truncation": int(cut), "occlusion": hidden}
    for *box, label in found.crowd_rows(crowded).round(3).tolist():
        yield record(box, label, 1)
