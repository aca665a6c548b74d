"""From a preset, a TOML file and --set overrides to a checked Config."""

from collections.abc import Iterable
from pathlib import Path

import tomli_w

from rrdata.loading import UNSET, Flat, known_settings, read_assignments, read_settings_file, updated
from rrdata.utils import InputError
from rrtrain.config.presets import DEMO, PRESETS
from rrtrain.config.settings import HOURGLASS, VERSION_1, Config


def read_overrides(file: Path | None, assignments: Iterable[str]) -> Flat:
    """The settings in a config `file`, and then the `key=value` `assignments` on top."""
    overrides = known_settings(read_settings_file(file), Config(), file)
    if overrides.get("version") == 1:
        overrides = VERSION_1 | overrides
    assigned = known_settings(read_assignments(assignments), Config())
    if "train.epochs" in assigned:  # a saved config's length must not overrule it
        overrides = {
            key: value for key, value in overrides.items() if key not in ("train.steps", "train.min_steps")
        }
    overrides |= assigned
    return overrides


def as_toml(config: Config) -> str:
    """Every value of `config`, as a config file's text."""
    tables = config.model_dump(mode="json")
    for table in (value for value in tables.values() if isinstance(value, dict)):
        table |= {key: UNSET for key, value in table.items() if value is None}
    return tomli_w.dumps(tables)


def resolve(overrides: Flat, default_preset: str, demo: bool = False) -> Config:
    """The preset that `overrides` names, or else `default_preset`, under them. `demo` cuts it down."""
    preset = str(overrides.get("preset", default_preset)).lower()
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}; the presets are {', '.join(PRESETS)}")
    settings = PRESETS[preset] | (DEMO[preset] if demo else {})
    if "train.epochs" in overrides and "train.min_steps" not in overrides:
        settings["train.min_steps"] = 1  # a length that was asked for is not overruled
    if overrides.get("model.backbone") == HOURGLASS:
        settings["model.pretrained"] = False
    config = updated(Config(), settings | overrides | {"preset": preset})
    if config.model.pretrained and config.model.backbone == HOURGLASS:
        raise InputError("the hourglass has no weights to download; give CenterNet's to --init instead")
    return config
