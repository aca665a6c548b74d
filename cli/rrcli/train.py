"""The rrtrain command. Each subcommand imports what it needs, so `score` and --help never load torch."""

import json
from pathlib import Path
from typing import Any

import click

from rrcli.common import (
    PATH,
    command_group,
    config_option,
    data_or_demo,
    dataset_root,
    json_option,
    roadmaps_option,
    set_option,
)

STOPPED = 130  # the shell's status for an interrupted command, so that scripts do not take it for success

split_option = click.option("--split", help="Default: the only split, or val.")
devices_option = click.option(
    "--devices", type=click.IntRange(1), help="GPUs, or CPU processes. Default: all GPUs."
)
protocol_option = click.option(
    "--protocol",
    type=click.Choice(["visdrone", "coco"], case_sensitive=False),
    help="Default: the official one with VisDrone's annotation files, or else COCO's.",
)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["visdrone", "coco"], case_sensitive=False),
    help="Of the result files. Default: visdrone for its ten classes, or else coco.",
)


@command_group
def main() -> None:
    """Train, evaluate and run RRNet."""


@main.command()
@data_or_demo
@click.option(
    "--preset",
    type=click.Choice(["tiny", "base", "paper"]),
    help="Default: base on a GPU with DATA, or tiny.",
)
@click.option("--steps", type=click.IntRange(1), help="Default: the preset's length.")
@click.option("--out", type=PATH, metavar="DIR", help="Default: runs/<dataset>-<preset>.")
@config_option
@set_option
@click.option("--init", type=PATH, metavar="FILE", help="Start from our, RRNet's or CenterNet's weights.")
@devices_option
@roadmaps_option
def run(
    data: Path | None,
    preset: str | None,
    steps: int | None,
    config: Path | None,
    assignments: tuple[str, ...],
    **options: Any,
) -> None:
    """Train, or resume: running the same command again goes on where it stopped.

    DATA is a dataset's root or one split's folder. Left out, it is the generated demo.
    """
    from rrtrain.config import read_overrides

    flags = {key: value for key, value in {"preset": preset, "train.steps": steps}.items() if value}
    overrides = read_overrides(config, assignments) | flags

    from rrtrain.runtime import is_leader
    from rrtrain.scoring import as_table
    from rrtrain.training import start_run

    outcome = start_run(dataset_root(data), overrides, demo=data is None, **options)
    if not outcome.finished:
        if is_leader():
            click.echo(f"Stopped and saved at step {outcome.step}; the same command resumes.", err=True)
        raise SystemExit(STOPPED)
    if is_leader():
        click.echo(f"Finished {outcome.step} steps in {outcome.folder}")
        if outcome.scores:
            click.echo(
                f"Best checkpoint, from step {outcome.scores['step']}, on val:\n{as_table(outcome.scores)}"
            )


@main.command("eval")
@click.argument("checkpoint", metavar="RUN", type=PATH)
@data_or_demo
@split_option
@click.option(
    "--out", type=PATH, metavar="DIR", help="Write result files, ready to submit, to this new folder."
)
@format_option
@protocol_option
@click.option("--scales", metavar="A,B,...", help="Test at these scales. Default: the run's.")
@click.option("--flip/--no-flip", default=None, help="Also test the mirror image. Default: the run's.")
@set_option
@devices_option
@json_option
def evaluate_run(
    checkpoint: Path,
    data: Path | None,
    split: str | None,
    out: Path | None,
    scales: str | None,
    flip: bool | None,
    assignments: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Score RUN, a run folder or a checkpoint, on a split of DATA (by default, the demo)."""
    from rrdata import open_dataset
    from rrtrain.config import read_overrides

    flags = {"test.scales": scales and f"[{scales}]", "test.flip": flip}
    settings = read_overrides(None, [*assignments, *(f"{k}={v}" for k, v in flags.items() if v is not None)])
    dataset = open_dataset(dataset_root(data), split, default_split="val")
    if out is None and not dataset.labelled:
        out = Path("results", dataset.split.name)

    from rrtrain.inference import evaluate
    from rrtrain.runtime import is_leader

    report = evaluate(checkpoint, dataset, settings, out=out, **options)
    if out and is_leader():
        click.echo(f"Wrote results for {len(dataset)} images to {out}", err=True)
    if report:
        _print_report(report, as_json)
    elif is_leader():
        click.echo("{}" if as_json else "The split has no annotations, so there are no scores.")


@main.command()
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


@main.command()
@click.argument("results", type=PATH)
@data_or_demo
@split_option
@protocol_option
@json_option
def score(results: Path, data: Path | None, split: str | None, protocol: str | None, as_json: bool) -> None:
    """Score any detector's RESULTS: a folder of VisDrone or YOLO text files, or a COCO results file."""
    from rrdata import open_dataset
    from rrtrain.scoring import protocols, read_results

    dataset = open_dataset(dataset_root(data), split, default_split="val")
    found = read_results(results, dataset)
    report = protocols.score(found.rows, dataset, protocol).plain()
    click.echo(f"{found.missing} of {len(dataset)} images have no results, and so no detections", err=as_json)
    if found.unmatched:
        click.echo(f"{found.unmatched} results match no image and were left out", err=as_json)
    _print_report(
        report | {"images": len(dataset), "missing": found.missing, "unmatched": found.unmatched}, as_json
    )


def _print_report(report: dict[str, Any], as_json: bool) -> None:
    from rrtrain.scoring import as_table

    click.echo(json.dumps(report, indent=1) if as_json else as_table(report))
