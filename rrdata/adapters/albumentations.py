"""FillDuck inside `A.Compose`, and albumentations' pixel transforms inside `rrdata.Compose`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

# Without this, importing albumentations asks PyPI for its latest version.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import numpy as np

from rrdata.adapters.paster import Added, Options, Paster, are_names
from rrdata.geometry import Floats
from rrdata.transforms import PixelStep, pixel_step
from rrdata.utils import InputError

_INLINE = "bboxes[{}]"  # our name for a column that the caller put in the boxes themselves
_UNSAVED_DONORS = "<samples in memory>"
_UNSUPPORTED_TARGETS = ("images", "masks", "volume", "volumes")
__all__ = ["FillDuck", "PixelStep", "pixel_step"]


class FillDuck(A.DualTransform):  # type: ignore[misc]
    """`rrdata.FillDuck` for an `A.Compose` with `bbox_params`. Masks and keypoints pass through unchanged.

    Args:
        class_fields: the label fields that hold the class, by number or by name. By default the first, or
            with none, the boxes' fifth column, which is called "bboxes[4]".
        road_key: the argument that holds the road mask, if there is one: "mask", or an additional target.
        p: how often it pastes.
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
