"""The recipe as validated settings: the [recipe] table of a training config."""

import importlib.util
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

from rrdata.datasets import Survey, prepare_roads
from rrdata.fillduck import MAX_DENSITY, MAX_PASTES, ClassChoice, FillDuck, Pasting, load_bank
from rrdata.geometry import Floats
from rrdata.loading.recipes import BALANCED, MOSAIC, train_recipe
from rrdata.sample import Sample
from rrdata.transforms import PAPER_SCALES, Compose, Step
from rrdata.utils import InputError

Scale = Annotated[float, Field(gt=0, le=8)]
Scales = Annotated[tuple[Scale, ...], Field(min_length=1)]

# VisDrone's objects are about 25 pixels across, and the recipe's crop and scales were chosen for them.
_GOOD_SIZE = 26.0
_CLOSE_ENOUGH = 1.3
_MAX_ENLARGING = 2.0


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RecipeSettings(Settings):
    crop: int = Field(default=512, ge=64, le=4096, multiple_of=32)
    on_object: float = Field(default=0, ge=0, le=1)  # the share of crops that are placed on an object
    balanced: float = Field(default=BALANCED, ge=0, le=1)  # these four are as for `train_recipe`
    mosaic: float = Field(default=MOSAIC, ge=0, le=1)
    turns: bool = False
    colour: bool = False
    scales: Scales = PAPER_SCALES
    working_scale: Scale | Literal["auto"] = "auto"  # multiplies every scale, in training and testing
    fillduck: Literal["default", "paper", "off"] = "default"
    classes: tuple[str | int, ...] | None = None
    density: float | None = Field(default=None, ge=0, le=MAX_DENSITY)  # if unset, that FillDuck's own
    pastes: int | None = Field(default=None, ge=0, le=MAX_PASTES)  # this and the next three are the default's
    exclude: str | None = None
    weights: dict[str, NonNegativeFloat] = {}
    bank: bool = True
    albumentations: tuple[dict[str, Any], ...] = ()  # pixel transforms for the crop, each with its "name"

    @property
    def scale(self) -> float:
        """The working scale, where "auto" is 1 until `fitted` has seen the data."""
        return 1.0 if self.working_scale == "auto" else self.working_scale

    def fitted(self, found: Survey) -> RecipeSettings:
        """`for_objects`, with the objects that a survey `found`."""
        return self.for_objects(found.sizes)

    def for_objects(self, sizes: Floats) -> RecipeSettings:
        """With an "auto" working scale replaced by one that suits objects of these (N, 2) `sizes`."""
        if self.working_scale != "auto" or not len(sizes):
            return self
        scale = min(_GOOD_SIZE / float(np.median(np.sqrt(sizes.prod(axis=1)))), _MAX_ENLARGING)
        if 1 / _CLOSE_ENOUGH < scale < _CLOSE_ENOUGH:
            scale = 1.0
        return self.model_copy(update={"working_scale": float(f"{scale:.2g}")})

    def prepare(self, data: Sequence[Sample]) -> None:
        """Cache all that pasting needs of `data`, on all cores, and decode no photo twice for it."""
        if self.fillduck == "default" and self.bank:
            load_bank(data, ClassChoice.of(self.classes, self.weights), with_roads=True)
        if self.fillduck != "off":
            prepare_roads(data)

    def pasting(self, donors: Sequence[Sample]) -> Pasting | None:
        """The FillDuck that these settings describe, with any bank made from `donors`."""
        if self.fillduck == "paper" and (self.weights or self.exclude or self.pastes is not None):
            raise InputError(
                "the paper's FillDuck has its own rules, so it takes no weights, pastes or exclude"
            )
        density = {} if self.density is None else {"density": self.density}
        if self.fillduck == "default":
            return FillDuck(
                self.classes,
                donors=donors if self.bank else None,
                weights=self.weights,
                pastes=self.pastes,
                exclude=self.exclude,
                **density,
            )
        return FillDuck.paper(self.classes, **density) if self.fillduck == "paper" else None

    def build(self, donors: Sequence[Sample]) -> Compose:
        """The whole recipe, which draws its photos and its pastes from `donors`."""
        pixel_steps = [_pixel_step(self.albumentations)] if self.albumentations else []
        scales = [self.scale * scale for scale in self.scales]
        pasting = self.pasting(donors) or False
        recipe = train_recipe(
            crop=self.crop,
            scales=scales,
            fillduck=pasting,
            on_object=self.on_object,
            balanced=self.balanced,
            mosaic=self.mosaic,
            turns=self.turns,
            colour=self.colour,
        )
        return Compose([recipe, *pixel_steps]).drawing_from(donors)


class DataSettings(Settings):
    class_map: dict[str, str] = {}  # as `open_dataset` takes it


class DataConfig(Settings):
    """The part of a training config that rrdata's own commands use."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    data: DataSettings = DataSettings()
    recipe: RecipeSettings = RecipeSettings()


def _pixel_step(specs: Sequence[dict[str, Any]]) -> Step:
    if importlib.util.find_spec("albumentations") is None:
        raise InputError("recipe.albumentations needs that library: pip install albumentations==2.0.8")
    from rrdata.transforms import pixel_step

    return pixel_step(specs)
