"""FillDuck inside `v2.Compose`, and samples as a dataset for torchvision's detectors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2.functional import convert_bounding_box_format

from rrdata import geometry
from rrdata.adapters.draws import Draws
from rrdata.adapters.paster import Added, Options, Paster, from_pil
from rrdata.adapters.recipes import recipe_for
from rrdata.geometry import Pixels
from rrdata.sample import Sample
from rrdata.transforms import Step
from rrdata.utils import InputError

Target = dict[str, Any]
FIRST_LABEL = 1  # torchvision's detectors keep 0 for the background
_PER_IMAGE = ("image_id", "size", "orig_size")
_XYXY = tv_tensors.BoundingBoxFormat.XYXY


class FillDuck(v2.Transform):  # type: ignore[misc]
    """`rrdata.FillDuck` for `(image, target)`, or for one dict that also holds "image".

    The image is a PIL image or a (3, H, W) uint8 tensor. The target has "boxes", as `BoundingBoxes`, and
    "labels". An optional "road" `Mask` is used up, because `SanitizeBoundingBoxes` would take it for one
    mask a box.

    Args:
        per_image: the target's tensors and lists that do not have one entry a box.
        options: see `rrdata.adapters.paster.Options`. `first_label` is 1 unless given.
    """

    def __init__(self, *, per_image: Iterable[str] = (), **options: Unpack[Options]) -> None:
        super().__init__()
        options.setdefault("first_label", FIRST_LABEL)
        self._paster = Paster(**options)
        self.per_image = (*_PER_IMAGE, *per_image)

    # Not `transform`, which sees one input at a time and never the labels.
    def forward(self, *inputs: Any) -> Any:
        given = inputs[0] if len(inputs) == 1 else inputs
        if isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Mapping):
            return self._paste(given[0], dict(given[1]))
        if isinstance(given, Mapping) and "image" in given:
            target = dict(given)
            image, target = self._paste(target.pop("image"), target)
            return {"image": image, **target}
        raise InputError('FillDuck takes (image, target), where target is a dict with "boxes" and "labels"')

    def extra_repr(self) -> str:
        return repr(self._paster.fillduck)

    def _paste(self, image: Any, target: Target) -> tuple[Any, Target]:
        road = _road(target.pop("road", None))
        if list(target) == ["image_id"]:  # what torchvision's COCO wrapper gives for an empty image
            return image, target
        pixels = _pixels(image)
        corners = _corners(target, pixels)
        fields = [key for key, value in target.items() if self._is_per_box(key, value)]
        self._paster.require_values(
            (field for field in fields if field not in ("boxes", "labels")),
            ", or list it in per_image= if it does not have one entry a box",
        )
        for field in fields:
            if len(target[field]) != len(corners):
                raise InputError(f"the target has {len(corners)} boxes but {len(target[field])} {field!r}")
        added = self._paster.paste(
            pixels,
            corners,
            np.asarray(target["labels"]),
            self._paster.draws.from_torch(),
            road=road,
            crowd=np.asarray(target["iscrowd"]) if "iscrowd" in target else None,
        )
        if added is None:
            return image, target
        longer = {
            field: _extended(target[field], self._values(field, target[field], added)) for field in fields
        }
        if isinstance(image, Image.Image):
            return Image.fromarray(added.image), target | longer
        return _like(image, torch.from_numpy(added.image).permute(2, 0, 1)), target | longer

    def _is_per_box(self, key: str, value: Any) -> bool:
        return key not in self.per_image and (
            isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
        )

    def _values(self, field: str, old: Any, added: Added) -> list[Any]:
        if field == "labels":
            return added.labels.tolist()
        if field != "boxes":
            return self._paster.values(field, added)
        corners = torch.tensor(added.boxes)
        if not old.is_floating_point():  # outwards, so that a small box keeps its area
            corners = torch.cat([corners[:, :2].floor(), corners[:, 2:].ceil()], dim=1)
        return convert_bounding_box_format(corners, _XYXY, old.format).tolist()


class DetectionDataset(torch.utils.data.Dataset[tuple[Any, Target]]):
    """Samples as `(image, target)`, with labels from 1. Load it with `collate`.

    Args:
        data: the samples.
        recipe: an rrdata step that runs first, such as `train_recipe(donors=data)`.
            It draws other photos from `data` only if those are its donors.
        transforms: v2 transforms that run next.
        road: whether targets carry the cached road map, for a `FillDuck` among the `transforms`.
    """

    def __init__(
        self,
        data: Sequence[Sample],
        recipe: Step | None = None,
        *,
        transforms: Callable[[Any, Target], tuple[Any, Target]] | None = None,
        road: bool = False,
    ) -> None:
        self.data, self.transforms, self.road = data, transforms, road
        self.recipe = None if recipe is None else recipe_for(data, recipe)
        self._draws = Draws()

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Target]:
        sample = self.data[index]
        if self.recipe is not None:
            sample = self.recipe(sample, self._draws.from_torch())
        image = tv_tensors.Image(torch.from_numpy(sample.image.copy()).permute(2, 0, 1))
        target = {
            "boxes": tv_tensors.BoundingBoxes(
                torch.tensor(sample.boxes), format=_XYXY, canvas_size=sample.size[::-1]
            ),
            "labels": torch.tensor(sample.labels + FIRST_LABEL),
            "area": torch.tensor(geometry.areas(sample.boxes)),
            "iscrowd": torch.zeros(len(sample.boxes), dtype=torch.int64),
            "image_id": index,
        }
        if self.road:
            target["road"] = tv_tensors.Mask(torch.from_numpy(sample.road.view(np.uint8)))
        return self.transforms(image, target) if self.transforms else (image, target)


def collate(items: Sequence[tuple[Any, Target]]) -> tuple[list[Any], list[Target]]:
    """The list of images and the list of targets that a detector takes, from a dataset's `items`."""
    return [image for image, _ in items], [target for _, target in items]


def _pixels(image: Any) -> Pixels:
    if isinstance(image, Image.Image):
        return from_pil(image)
    if not isinstance(image, torch.Tensor):
        raise InputError(
            f"the image must be a PIL image or a tensor, not {type(image).__name__}: add v2.ToImage()"
        )
    if image.dtype != torch.uint8 or image.shape[:-2] != (3,) or not image.is_cpu:
        raise InputError(
            f"FillDuck needs a (3, H, W) uint8 image on the CPU, not {tuple(image.shape)} {image.dtype} on "
            f"{image.device}; put it before ToDtype and Normalize"
        )
    planes = image.numpy()
    interleaved = planes.transpose(1, 2, 0)
    # Decoders' tensors are interleaved in memory already; for the rest, OpenCV is far quicker than NumPy.
    return interleaved if interleaved.flags.c_contiguous else cv2.merge(list(planes))


def _corners(target: Target, pixels: Pixels) -> Any:
    boxes = target.get("boxes")
    if not isinstance(boxes, tv_tensors.BoundingBoxes) or boxes.shape[1] != 4 or "labels" not in target:
        raise InputError('the target needs "boxes", as upright tv_tensors.BoundingBoxes, and "labels"')
    if tuple(boxes.canvas_size) != pixels.shape[:2]:
        raise InputError(
            f"the boxes' canvas_size is {boxes.canvas_size}, but the image is {pixels.shape[:2]}"
        )
    return convert_bounding_box_format(boxes.as_subclass(torch.Tensor).float(), boxes.format, _XYXY).numpy()


def _road(mask: Any) -> Any:
    if mask is None:
        return None
    if not isinstance(mask, tv_tensors.Mask):
        raise InputError('target["road"] must be a tv_tensors.Mask, or it would not follow flips and crops')
    return (mask[0] if mask.ndim == 3 and len(mask) == 1 else mask).numpy()


def _extended(old: Any, values: list[Any]) -> Any:
    if isinstance(old, list | tuple):
        return [*old, *values]
    if isinstance(old, np.ndarray):
        return _extended(torch.tensor(old), values).numpy()
    new = torch.tensor(values, dtype=old.dtype)
    new = new.reshape(*new.shape, *[1] * (old.ndim - new.ndim)).expand(-1, *old.shape[1:])
    return _like(old, torch.cat([old, new]))


def _like(old: Any, new: torch.Tensor) -> Any:
    return tv_tensors.wrap(new, like=old) if isinstance(old, tv_tensors.TVTensor) else new
