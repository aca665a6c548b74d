"""rrtrain's commands that put a trained detector to use."""

from pathlib import Path

import click

from rrcli.common import (
    PATH,
    set_option,
)
from rrcli.scoring import format_option


@click.command()
@click.argument("checkpoint", metavar="RUN", type=PATH)
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new or empty folder.")
@format_option
@click.option("--pictures/--no-pictures", default=True, show_default=True, help="Draw the detections.")
@click.option(
    "--draw-from", type=click.FloatRange(0, 1), default=0.25, show_default=True, help="Lowest score drawn."
)
@set_option
def predict(
    checkpoint: Path,
    images: tuple[Path, ...],
    out: Path,
    form: str | None,
    pictures: bool,
    draw_from: float,
    assignments: tuple[str, ...],
) -> None:
    """Detect objects in IMAGES, which are files or folders."""
    from rrtrain import load
    from rrtrain.config import read_overrides
    from rrtrain.inference import find_images, predict_files

    files = find_images(images, out)
    detector = load(checkpoint, settings=read_overrides(None, assignments))
    unreadable = predict_files(detector, files, out, form, draw_from if pictures else None)
    click.echo(f"Wrote results for {len(files) - len(unreadable)} images to {out}")
    if unreadable:
        raise click.ClickException(
            "these could not be read:" + "".join(f"\n  {error}" for error in unreadable)
        )


COMMANDS = [predict]
