"""FillDuck for the COCO annotations that transformers' image processors take. It imports nothing from it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from PIL import Image

from rrdata import geometry
from rrdata.adapters.draws import Draws
from rrdata.adapters.paster import Options, Paster, from_pil
from rrdata.adapters.recipes import recipe_for
from rrdata.geometry import Boxes, Ints, Pixels
from rrdata.sample import Sample
from rrdata.transforms import Step
from rrdata.utils import InputError


class FillDuck:
    """`rrdata.FillDuck` for `image, target`, just before `processor(images=image, annotations=target)`.

    The image is a PIL image or (H, W, 3) uint8 RGB. The target is `{"image_id": ..., "annotations": [...]}`,
    and each annotation has "bbox", as x, y, width, height, and "category_id". A pasted one has its own
    "area", and the "id" -1 if the rest have one.

    Args:
        options: see `rrdata.adapters.paster.Options`.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._paster = Paster(**options)
        self._paster.fill.setdefault("id", -1)

    def __call__[Picture: (Image.Image, Pixels)](
        self, image: Picture, target: Mapping[str, Any], road: Pixels | None = None
    ) -> tuple[Picture, dict[str, Any]]:
        """A new `image` and `target` with the pastes. `road` is a mask; left out, it is estimated."""
        if not isinstance(image, Image.Image | np.ndarray):
            raise InputError(f"the image must be a PIL image or a NumPy array, not {type(image).__name__}")
        old = _annotations(target)
        fields = sorted({key for each in old for key in each} - {"bbox", "category_id", "image_id"})
        self._paster.require_values(fields)
        added = self._paster.paste(
            from_pil(image) if isinstance(image, Image.Image) else image,
            geometry.from_xywh(np.array([each["bbox"] for each in old], np.float32).reshape(-1, 4)),
            [each["category_id"] for each in old],
            self._paster.draws.from_torch(),
            road=road,
            crowd=[each.get("iscrowd", 0) for each in old],
        )
        if added is None:
            return image, dict(target)
        new = _as_annotations(added.boxes, added.labels, target["image_id"])
        for field in fields:
            for annotation, value in zip(new, self._paster.values(field, added), strict=True):
                annotation[field] = value
        longer = {**target, "annotations": old + new}
        return Image.fromarray(added.image) if isinstance(image, Image.Image) else added.image, longer


class DetectionDataset:
    """Samples as an image processor's `images` and `annotations`, or as what it makes of them.

    Args:
        data: the samples.
        recipe: an rrdata step, such as `train_recipe(donors=data)`.
            It draws other photos from `data` only if those are its donors.
        processor: if given, an item is its `{"pixel_values": ..., "labels": ...}` for one image.
    """

    def __init__(
        self, data: Sequence[Sample], recipe: Step | None = None, processor: Callable[..., Any] | None = None
    ) -> None:
        self.data, self.processor, self._draws = data, processor, Draws()
        self.recipe = recipe_for(data, recipe)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> Any:
        image, target = to_coco(self.recipe(self.data[index], self._draws.from_torch()), index)
        if self.processor is None:
            return image, target
        inputs = self.processor(images=image, annotations=target, return_tensors="pt")
        return {key: batch_of_one[0] for key, batch_of_one in inputs.items()}


def to_coco(sample: Sample, image_id: int = 0) -> tuple[Pixels, dict[str, Any]]:
    """A `sample` as an image processor's `images` and `annotations`, the latter with this `image_id`."""
    annotations = _as_annotations(sample.boxes, sample.labels, image_id)
    return sample.image.copy(), {"image_id": image_id, "annotations": annotations}


def _as_annotations(boxes: Boxes, labels: Ints, image_id: int) -> list[dict[str, Any]]:
    return [
        {"image_id": image_id, "bbox": box, "category_id": label, "area": box[2] * box[3], "iscrowd": 0}
        for box, label in zip(geometry.to_xywh(boxes).tolist(), labels.tolist(), strict=True)
    ]


def _annotations(target: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not isinstance(target, Mapping) or not {"image_id", "annotations"} <= target.keys():
        raise InputError(
            'the target must be {"image_id": ..., "annotations": [...]}, as image processors take'
        )
    for each in target["annotations"]:
        if (
            not isinstance(each, Mapping)
            or np.shape(each.get("bbox", ())) != (4,)
            or "category_id" not in each
        ):
            raise InputError(
                f'an annotation needs a "bbox" of four numbers and a "category_id", not {each!r}'
            )
        if isinstance(each["category_id"], str):
            raise InputError(f'"category_id" must be a number, not {each["category_id"]!r}')
    return list(target["annotations"])
