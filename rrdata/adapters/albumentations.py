"""FillDuck inside `A.Compose`, and albumentations' pixel transforms inside `rrdata.Compose`."""

import copy
import inspect
import os
import random
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

# Without this, importing albumentations asks PyPI for its latest version.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import cv2
import numpy as np

from rrdata.adapters.paster import Added, Options, Paster, are_names
from rrdata.arrays import Floats
from rrdata.errors import InputError, did_you_mean
from rrdata.sample import Sample
from rrdata.transforms.base import Step, Transform

_INLINE = "bboxes[{}]"  # our name for a column that the caller put in the boxes themselves
_UNSAVED_DONORS = "<samples in memory>"
_UNSUPPORTED_TARGETS = ("images", "masks", "volume", "volumes")
_TRANSFORM_IN_USE = threading.Lock()  # albumentations keeps the generator and each draw on the transform


class PixelStep(Transform):
    """albumentations' pixel transforms as a step: `PixelStep([A.RandomGamma(), A.OneOf([...])])`.

    It draws only from the generator that it is given. After the crop it has the fewest pixels to work on.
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
        return sample.replace(image=image)

    def __repr__(self) -> str:
        return f"PixelStep({', '.join(type(each).__name__ for each in self._pipeline.transforms)})"


def pixel_step(specs: Sequence[Mapping[str, Any]]) -> Step:
    """A step from a config's entries, each like `{"name": "RandomBrightnessContrast", "p": 0.3}`."""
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


class FillDuck(A.DualTransform):  # type: ignore[misc]
    """`rrdata.FillDuck` for an `A.Compose` with `bbox_params`. Masks and keypoints pass through unchanged.

    Args:
        class_fields: the label fields that hold the class, by number or by name. By default the first, or
            with none, the boxes' fifth column, which is called "bboxes[4]".
        road_key: the argument that holds the road mask, if there is one: "mask", or an additional target.
        options: see `rrdata.adapters.paster.Options`.
    """

    def __init__(
        self,
        *,
        class_fields: Sequence[str] | None = None,
        road_key: str = "road",
        p: float = 1.0,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(p=p)
        donors = options.get("donors")
        if isinstance(donors, str) and donors == _UNSAVED_DONORS:
            raise InputError(
                "this FillDuck was saved without its donors: only donors given as a path are kept"
            )
        self.class_fields = [class_fields] if isinstance(class_fields, str) else list(class_fields or ())
        self.road_key = road_key
        self._paster = Paster(**options)
        self._saved: dict[str, Any] = {**options}
        if donors is not None:
            self._saved["donors"] = str(donors) if isinstance(donors, str | os.PathLike) else _UNSAVED_DONORS

    def get_transform_init_args(self) -> dict[str, Any]:
        return {"class_fields": self.class_fields, "road_key": self.road_key, **self._saved}

    def should_apply(self, force_apply: bool = False) -> bool:
        return self.p >= 1 or (self.p > 0 and (force_apply or self._generator().random() < self.p))

    def get_params(self) -> dict[str, Any]:
        return {"seed": int(self._generator().integers(2**63))}

    def apply_with_params(self, params: dict[str, Any], *args: Any, **data: Any) -> dict[str, Any]:
        self._check_targets(data)
        columns = _Columns(self.get_processor("bboxes"), self.class_fields, self._paster, data["bboxes"])
        if not columns.have_known_types:
            return data
        scale = np.array(data["image"].shape[1::-1] * 2)
        added = self._paster.paste(
            data["image"],
            columns.rows[:, :4] * scale,
            columns.read(columns.class_fields[0]),
            np.random.default_rng(params["seed"]),
            road=data.get(self.road_key),
            crowd=columns.read("iscrowd") if "iscrowd" in columns.fields else None,
        )
        if added is None:
            return data
        return data | {"image": added.image, "bboxes": columns.extended(added.boxes / scale, added)}

    def _generator(self) -> np.random.Generator:
        return self._paster.draws.generator(int(self.random_generator.integers(2**63)))

    def _check_targets(self, data: Mapping[str, Any]) -> None:
        if self.get_processor("bboxes") is None or data.get("bboxes") is None:
            raise InputError("FillDuck needs bboxes=, inside an A.Compose that has bbox_params")
        for key, value in data.items():
            copied = self._additional_targets.get(key)
            if value is not None and (
                (copied or key) in _UNSUPPORTED_TARGETS or copied in ("image", "bboxes")
            ):
                raise InputError(
                    f"FillDuck pastes in one image with its boxes; {key!r} would no longer match"
                )
        if self.road_key not in data:
            if self.road_key != "road":
                raise InputError(f"road_key is {self.road_key!r}, but no such argument was passed")
        elif self._additional_targets.get(self.road_key, self.road_key) != "mask":
            raise InputError(
                f"the road mask would not follow flips and crops: give A.Compose "
                f"additional_targets={{{self.road_key!r}: 'mask'}}"
            )


class _Columns:
    """Boxes as `Compose` holds them: four normalised corners, the caller's own columns, the label fields."""

    def __init__(self, processor: Any, class_fields: Sequence[str], paster: Paster, boxes: Floats) -> None:
        self._manager, self._paster = processor.label_manager, paster
        self._label_fields = list(processor.params.label_fields or ())
        self.class_fields = list(class_fields or self._label_fields[:1] or [_INLINE.format(4)])
        # An empty array has lost its width, which the options then give.
        inline = sum(field.startswith("bboxes[") for field in {*self.class_fields, *paster.fill})
        if len(boxes):
            inline = boxes.shape[1] - 4 - len(self._label_fields)
        self.fields = [*(_INLINE.format(4 + column) for column in range(inline)), *self._label_fields]
        self.rows = boxes.reshape(len(boxes), 4 + len(self.fields))
        for field in self.class_fields:
            if field not in self.fields:
                raise InputError(
                    f"FillDuck looks for each box's class in {field!r}, but the boxes' fields are "
                    f"{self.fields}: see label_fields in bbox_params, and class_fields="
                )
        paster.require_values(
            (field for field in self.fields if field not in self.class_fields),
            ", or list it in class_fields= if it holds the class",
        )

    @property
    def have_known_types(self) -> bool:
        """Until the first box arrives, nobody can tell whether labels are numbers or names."""
        return all(field in self._manager.metadata["bboxes"] for field in self._label_fields)

    def read(self, field: str) -> Any:
        column = self.rows[:, 4 + self.fields.index(field)]
        encoder = self._manager.get_encoder("bboxes", field)
        return encoder.inverse_transform(column.astype(int)) if encoder else column

    def extended(self, corners: Floats, added: Added) -> Floats:
        new = np.column_stack([corners, *(self._encoded(field, added) for field in self.fields)])
        return np.concatenate([self.rows, new], dtype=np.result_type(self.rows, np.float32))

    def _encoded(self, field: str, added: Added) -> Any:
        encoder = self._manager.get_encoder("bboxes", field)
        holds_names = bool(encoder) and are_names(list(encoder.classes_))
        if field not in self.class_fields:
            values = self._paster.values(field, added)
            if are_names(values) != holds_names:
                raise InputError(
                    f"fill[{field!r}] must be a {'string' if holds_names else 'number'}, like the rest"
                )
        elif not holds_names:
            values = added.labels.tolist()
        elif added.names is None:
            raise InputError(f"{field!r} holds strings: pass names=, the list of every class's name")
        else:
            values = added.names
        if field not in self._label_fields:
            return values
        # Arrays of strings are restored to the width of the first that was seen, which would cut ours short.
        known = self._manager.metadata["bboxes"][field]
        if known.dtype is not None and known.dtype.kind == "U":
            known.dtype = np.promote_types(known.dtype, np.array(values).dtype)
        return self._manager.process_field("bboxes", field, values)
