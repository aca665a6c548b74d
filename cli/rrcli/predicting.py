"""rrtrain's commands that put a trained detector to use."""

from pathlib import Path

import click

from rrcli.common import PATH, set_option
from rrcli.scoring import format_option


@click.command()
@click.argument("checkpoint", metavar="RUN", type=PATH)
@click.argument("sources", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new or empty folder.")
@format_option
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Lowest score written. Default: the run's test.min_score, usually 0.01, which suits scoring.",
)
@click.option(
    "--scores/--no-scores", default=True, help="End YOLO rows in the score, or leave it out to train on them."
)
@click.option("--pictures/--no-pictures", default=True, show_default=True, help="Draw the detections.")
@click.option(
    "--draw-from", type=click.FloatRange(0, 1), help="Lowest score drawn. Default: --min-score, or else 0.25."
)
@set_option
def predict(
    checkpoint: Path,
    sources: tuple[Path, ...],
    out: Path,
    form: str | None,
    min_score: float | None,
    scores: bool,
    pictures: bool,
    draw_from: float | None,
    assignments: tuple[str, ...],
) -> None:
    """Detect objects in SOURCES, which are images, videos or folders of them."""
    if not scores and (form != "yolo" or min_score is None):
        raise click.UsageError("--no-scores needs --format yolo, and a --min-score such as 0.3")
    from rrdata.tools import find_media
    from rrtrain.config import read_overrides
    from rrtrain.inference import load, predict_files, result_ids
    from rrtrain.scoring import ResultWriter

    media = find_media(sources, out)
    if media.skipped:
        listed = "".join(f"\n  {path}{'/' * path.is_dir()}" for path in media.skipped)
        click.echo(f"Skipped as no known image or video, hidden, or outside images/:{listed}", err=True)
    settings = read_overrides(None, assignments) | ({"test.min_score": min_score} if min_score else {})
    detector = load(checkpoint, settings=settings)
    writer = ResultWriter(out, detector.classes, form, confidences=scores)
    if writer.form == "coco":
        writer.ids = result_ids(sources, media, detector.classes, detector.config.data.class_map)
    draw_from = (min_score or 0.25) if draw_from is None else draw_from
    done = predict_files(detector, media, writer, draw_from if pictures else None)

    frames = f" and {done.frames} video frames" if media.videos else ""
    click.echo(f"Wrote results for {done.images} images{frames} to {out}")
    if writer.form == "coco":
        own = writer.ids and writer.ids.own
        click.echo(f"The ids {'are those of the dataset' if own else 'count from 1, images in name order'}.")
    if done.unreadable:
        raise click.ClickException(
            "these could not be read:" + "".join(f"\n  {error}" for error in done.unreadable)
        )


@click.command()
@click.argument("checkpoint", metavar="RUN", type=PATH)
@click.argument("file", metavar="FILE.onnx", type=PATH)
@set_option
def export(checkpoint: Path, file: Path, assignments: tuple[str, ...]) -> None:
    """Write RUN as one ONNX graph, from an image of any size to its detections."""
    from rrtrain.config import read_overrides
    from rrtrain.inference.exporting import export_onnx

    click.echo(export_onnx(checkpoint, file, read_overrides(None, assignments)))


COMMANDS = [predict, export]
