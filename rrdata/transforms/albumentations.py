"""albumentations' pixel transforms as a step. Imported only when one is asked for."""

import copy
import inspect
import os
import random
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

# Without this, importing albumentations asks PyPI for its latest version.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import cv2
import numpy as np

from rrdata.sample import Sample
from rrdata.transforms.base import Step, Transform
from rrdata.utils import InputError, did_you_mean

_TRANSFORM_IN_USE = threading.Lock()  # albumentations keeps the generator and each draw on the transform


class PixelStep(Transform):
    """albumentations' pixel transforms as a step. It draws only from the generator that it is given.

    After the crop it has the fewest pixels to work on.

    Args:
        transforms: such as `[A.RandomGamma(), A.OneOf([...])]`.
    """

    def __init__(self, transforms: Iterable[Any]) -> None:
        own = copy.deepcopy(list(transforms))
        for transform in _leaves(own):
            _require_pixels_only(transform)
        self._pipeline = A.Compose(own)

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        seed = int(rng.integers(2**63))
        image = sample.image.copy()  # albumentations does not promise to leave its input alone
        with _TRANSFORM_IN_USE:
            # `set_random_seed` would give every transform the same stream, so that they all fire together.
            self._pipeline.set_random_state(np.random.default_rng(seed), random.Random(seed))
            image = self._pipeline(image=image)["image"]
        return sample.with_pixels(image)

    def __repr__(self) -> str:
        return f"PixelStep({', '.join(type(each).__name__ for each in self._pipeline.transforms)})"


def pixel_step(specs: Sequence[Mapping[str, Any]]) -> Step:
    """A step from `specs`, a config's entries such as `{"name": "RandomBrightnessContrast", "p": 0.3}`."""
    return PixelStep(_from_spec(spec) for spec in specs)


def _from_spec(spec: Mapping[str, Any]) -> Any:
    if not isinstance(spec, Mapping) or not isinstance(spec.get("name"), str):
        raise InputError(
            f'each pixel transform needs a name, as in {{"name": "Blur", "p": 0.1}}, not {spec!r}'
        )
    arguments = dict(spec)
    name = arguments.pop("name")
    known = {
        key: kind
        for key, kind in vars(A).items()
        if inspect.isclass(kind) and issubclass(kind, A.BasicTransform | A.BaseCompose)
    }
    if name not in known:
        raise InputError(f"albumentations has no transform {name!r}{did_you_mean(name, known)}")
    kind = known[name]
    _require_pixel_kind(kind)
    accepted = list(inspect.signature(kind.__init__).parameters)[1:]
    for key in arguments:
        if key not in accepted:
            hint = did_you_mean(key, accepted) or f"; it takes {', '.join(accepted)}"
            raise InputError(f"{name} has no argument {key!r}{hint}")
    # The validating wrapper, unless strict, answers some invalid arguments by using every default.
    if hasattr(kind.__init__, "__signature__"):
        arguments["strict"] = True
    try:
        return kind(**arguments)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name}: {_first_fault(error)}") from error


def _first_fault(error: Exception) -> str:
    errors = getattr(error.__cause__, "errors", None)  # pydantic's, whose own text runs to many lines
    if errors is None:
        return str(error)
    fault = errors()[0]
    return ": ".join([*map(str, fault["loc"][:1]), fault["msg"]])


def _leaves(transforms: Iterable[Any]) -> Iterator[Any]:
    for transform in transforms:
        if isinstance(transform, A.BaseCompose):
            yield from _leaves(transform.transforms)
        else:
            yield transform


def _require_pixel_kind(kind: type) -> None:
    if not issubclass(kind, A.ImageOnlyTransform) or kind is A.ImageOnlyTransform:
        raise InputError(
            f"{kind.__name__} is not a pixel transform; geometric ones, and those that cut holes, would "
            "leave the boxes wrong. rrdata has MultiScale, HorizontalFlip and RandomCrop"
        )


def _require_pixels_only(transform: Any) -> None:
    """Try it once now, so that a rare transform does not fail hours into training."""
    _require_pixel_kind(type(transform))
    name, trial = type(transform).__name__, copy.deepcopy(transform)
    trial.p = 1
    trial.set_random_seed(0)
    image = np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8)
    try:
        result = trial(image=image)["image"]
    except (ValueError, TypeError, IndexError, cv2.error) as error:
        raise InputError(f"{name} cannot run on an RGB image alone: {error}") from error
    if result.dtype != np.uint8 or result.shape != image.shape:
        raise InputError(
            f"{name} must return uint8 RGB of the same size, but turns {image.shape} into "
            f"{result.shape} {result.dtype}; batches are normalised later"
        )
