"""Every setting of a run, the presets, and resolving them. Nothing here imports torch."""

from rrtrain.config.resolving import as_toml, read_overrides, resolve
from rrtrain.config.settings import HOURGLASS, Config, ModelSettings, ProposalSettings, TrainSettings

__all__ = [
    "HOURGLASS",
    "Config",
    "ModelSettings",
    "ProposalSettings",
    "TrainSettings",
    "as_toml",
    "read_overrides",
    "resolve",
]
