"""Options and error reporting that both commands share."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import click

import rrdata
from rrdata import InputError

PATH = click.Path(path_type=Path)

data_or_demo = click.argument("data", type=PATH, required=False)
roadmaps_option = click.option(
    "--roadmaps", type=PATH, metavar="DIR", help="Your own road maps, named like the images."
)
config_option = click.option("--config", type=PATH, metavar="FILE", help="A training config in TOML.")
set_option = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change one setting; repeatable."
)
devices_option = click.option(
    "--devices", type=click.IntRange(1), help="GPUs, or CPU processes. Default: all GPUs."
)
map_option = click.option(
    "--map",
    "class_map",
    multiple=True,
    metavar="OLD=NEW",
    callback=lambda _context, _option, texts: _class_map(texts),
    help="Rename or merge a class; NEW may also be ignore, other or drop. Repeatable.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")


class OneLineErrorCommand(click.Command):
    """Reports a user's mistake, or a file that cannot be used, in one line."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
            try:
                return super().invoke(ctx)
            except InputError as error:
                raise click.ClickException(str(error)) from error
            except BrokenPipeError:
                raise  # click ends quietly on this one
            except OSError as error:
                where = f"{error.filename}: " if error.filename else ""
                raise click.ClickException(f"{where}{error.strerror or error}") from error


class Commands(OneLineErrorCommand, click.Group):
    pass


def command_group(function: Any) -> click.Group:
    versioned = click.version_option(rrdata.__version__)(function)
    return click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})(versioned)


def dataset_root(data: Path | None) -> Path:
    if data is not None:
        return data
    from rrdata.demo.dataset import cached_demo

    return cached_demo()


def _class_map(texts: tuple[str, ...]) -> dict[str, str]:
    class_map: dict[str, str] = {}
    for text in texts:
        old, equals, new = (part.strip() for part in text.partition("="))
        if not (old and equals and new) or "=" in new:
            raise click.BadParameter(f"expected one OLD=NEW, such as van=car, not {text!r}")
        if class_map.setdefault(old, new) != new:
            raise click.BadParameter(f"{old} is mapped to both {class_map[old]} and {new}")
    return class_map


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    if str(message) not in shown:  # Python's own record of what it has shown is cleared by many imports
        shown.add(str(message))
        click.echo(f"Warning: {message}", err=True)
