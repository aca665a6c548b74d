"""From a preset, a TOML file and --set overrides to a checked Config."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from rrdata.utils import FileError, InputError, did_you_mean
from rrtrain.config.presets import DEMO, PRESETS
from rrtrain.config.settings import HOURGLASS, Config

_UNSET = "none"  # TOML has no such value
Flat = dict[str, Any]  # by dotted key, such as "train.lr"


def flatten(tables: Mapping[str, Any]) -> Flat:
    """Dotted keys. A table that is itself a setting's value stays whole."""
    flat: Flat = {}
    for name, value in tables.items():
        is_section = isinstance(value, dict) and name not in _KEYS
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if is_section else {name: value}
    return flat


def read_overrides(file: Path | None, assignments: Iterable[str]) -> Flat:
    """A config file's settings, and then `key=value` texts on top."""
    overrides: Flat = {}
    if file is not None:
        try:
            overrides = _known(flatten(tomllib.loads(file.read_text("utf-8-sig"))), f"{file}: ")
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise FileError(file, None, f"not valid TOML in UTF-8: {error}") from error
    assigned: Flat = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, such as train.lr=0.001, not {assignment!r}")
        assigned |= _known({key: _value(text.strip())}, "")
    if "train.epochs" in assigned:  # a saved config's length must not overrule it
        overrides = {
            key: value for key, value in overrides.items() if key not in ("train.steps", "train.min_steps")
        }
    overrides |= assigned
    return overrides


def as_toml(config: Config) -> str:
    tables = config.model_dump(mode="json")
    for table in (value for value in tables.values() if isinstance(value, dict)):
        table |= {key: _UNSET for key, value in table.items() if value is None}
    return tomli_w.dumps(tables)


def resolve(overrides: Flat, default_preset: str, demo: bool = False) -> Config:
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


def updated(config: Config, changes: Flat) -> Config:
    tables = config.model_dump()
    for key, value in changes.items():
        section, _, name = key.rpartition(".")
        (tables[section] if section else tables)[name] = value
    try:
        return Config.model_validate(tables)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"][:2]))
        raise InputError(f"{key} = {changes.get(key, fault['input'])!r}: {fault['msg']}") from error


def _value(text: str) -> Any:
    """A TOML value, or text that the shell has stripped of quotes or that was typed without."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if "," in text or text.startswith("["):
            return [_value(part.strip()) for part in text.strip("[]").split(",")]
        return text


def _known(settings: Flat, where: str) -> Flat:
    settings = {
        key.strip().lower().replace("-", "_"): None if str(value).lower() == _UNSET else value
        for key, value in settings.items()
    }
    for key in settings:
        if key not in _KEYS:
            elsewhere = [known for known in _KEYS if known.rpartition(".")[2] == key.rpartition(".")[2]]
            hint = f"; did you mean {' or '.join(elsewhere)}?" if elsewhere else did_you_mean(key, _KEYS)
            raise InputError(f"{where}there is no setting {key}{hint}")
    return settings


_KEYS = [
    key
    for name, value in Config().model_dump().items()
    for key in ([f"{name}.{inner}" for inner in value] if isinstance(value, dict) else [name])
]
