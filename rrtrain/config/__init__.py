"""Every setting of a run, the presets, and resolving them. Nothing here imports torch."""

from rrtrain.config.resolving import Flat, as_toml, flatten, read_overrides, resolve, updated
from rrtrain.config.settings import HOURGLASS, Config, ModelSettings, ProposalSettings, TrainSettings

__all__ = [
    "HOURGLASS",
    "Config",
    "Flat",
    "ModelSettings",
    "ProposalSettings",
    "TrainSettings",
    "as_toml",
    "flatten",
    "read_overrides",
    "resolve",
    "updated",
]
