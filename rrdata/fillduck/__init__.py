"""FillDuck: copying small, rare objects to free places on the road."""

from rrdata.fillduck.base import MAX_DENSITY, Pasting
from rrdata.fillduck.blending import Pastes
from rrdata.fillduck.choice import ClassKey
from rrdata.fillduck.default import DENSITY, FillDuck

__all__ = ["DENSITY", "MAX_DENSITY", "ClassKey", "FillDuck", "Pastes", "Pasting"]
