"""JSON files checked against a schema."""

import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rrdata.utils import FileError

MAX_MEGABYTES = 2000


def read_json[T](path: Path, schema: TypeAdapter[T], kind: str) -> T:
    """The content of the file at `path`, checked against `schema`. `kind` names it in errors."""
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise FileError(path, None, f"larger than the limit of {MAX_MEGABYTES} MB")
    try:
        return schema.validate_python(json.loads(path.read_bytes()))
    except json.JSONDecodeError as error:
        raise FileError(path, error.lineno, f"expected {kind} in JSON: {error.msg}") from error
    except UnicodeDecodeError as error:
        raise FileError(path, None, f"expected {kind} in JSON, saved as UTF-8") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{step!r}]" for step in fault["loc"]) or "the top"
        raise FileError(path, None, f"expected {kind}, but at {place}: {fault['msg']}") from error
    except (RecursionError, ValueError) as error:  # nesting or a number too long for Python
        raise FileError(path, None, f"expected {kind} in JSON: {error}") from error
