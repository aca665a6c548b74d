"""FillDuck: copying rare objects to free places on the road."""

from rrdata.fillduck.bank_building import load_bank
from rrdata.fillduck.base import MAX_DENSITY, MAX_PASTES, Pasting
from rrdata.fillduck.blending import Pastes
from rrdata.fillduck.choice import ClassChoice, ClassKey
from rrdata.fillduck.default import DENSITY, FillDuck, default_fillduck
from rrdata.fillduck.exclusions import Exclusions, exclusion_line
from rrdata.fillduck.forecast import Forecast

__all__ = [
    "DENSITY",
    "MAX_DENSITY",
    "MAX_PASTES",
    "ClassChoice",
    "ClassKey",
    "Exclusions",
    "FillDuck",
    "Forecast",
    "Pastes",
    "Pasting",
    "default_fillduck",
    "exclusion_line",
    "load_bank",
]
