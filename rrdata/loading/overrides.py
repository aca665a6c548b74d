"""Settings by dotted key, from a TOML file and from `key=value` texts."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rrdata.loading.settings import Settings
from rrdata.utils import FileError, InputError, did_you_mean

UNSET = "none"  # TOML has no such value
Flat = dict[str, Any]  # by dotted key, such as "train.lr"


def flatten(tables: Mapping[str, Any]) -> Flat:
    """`tables` by dotted key. A table that is itself a setting's value stays whole."""
    flat: Flat = {}
    for name, value in tables.items():
        is_section = isinstance(value, dict) and "." not in name
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if is_section else {name: value}
    return flat


def read_settings_file(file: Path | None) -> Flat:
    """The settings in a TOML `file`, if there is one. Their keys are not checked."""
    try:
        return _tidied(flatten(tomllib.loads(file.read_text("utf-8-sig")))) if file else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise FileError(Path(str(file)), None, f"not valid TOML in UTF-8: {error}") from error


def read_assignments(assignments: Iterable[str]) -> Flat:
    """The settings in `assignments` such as "recipe.crop=320". Their keys are not checked."""
    assigned: Flat = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, such as recipe.crop=320, not {assignment!r}")
        assigned |= _tidied({key: _value(text.strip())})
    return assigned


def known_settings(changes: Flat, settings: Settings, file: Path | None = None) -> Flat:
    """`changes`, if `settings` has all their keys. A refusal names the `file` that they came from."""
    keys = list(flatten(settings.model_dump()))
    for key in changes:
        if key not in keys:
            elsewhere = [known for known in keys if known.rpartition(".")[2] == key.rpartition(".")[2]]
            hint = f"; did you mean {' or '.join(elsewhere)}?" if elsewhere else did_you_mean(key, keys)
            raise InputError(f"{f'{file}: ' if file else ''}there is no setting {key}{hint}")
    return changes


def updated[AnySettings: Settings](settings: AnySettings, changes: Flat) -> AnySettings:
    """A checked copy of `settings` with the `changes`."""
    tables = settings.model_dump()
    for key, value in known_settings(changes, settings).items():
        section, _, name = key.rpartition(".")
        (tables[section] if section else tables)[name] = value
    try:
        return settings.model_validate(tables)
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


def _tidied(settings: Flat) -> Flat:
    return {
        key.strip().lower().replace("-", "_"): None if str(value).lower() == UNSET else value
        for key, value in settings.items()
    }
