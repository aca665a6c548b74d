"""rrtrain's commands that score detections."""

import json
from pathlib import Path
from typing import Any

import click

from rrcli.common import (
    PATH,
    data_or_demo,
    dataset_root,
    devices_option,
    json_option,
    set_option,
)

split_option = click.option("--split", help="Default: the only split, or val.")
protocol_option = click.option(
    "--protocol",
    type=click.Choice(["visdrone", "coco"], case_sensitive=False),
    help="Default: the official one with VisDrone's annotation files, or else COCO's.",
)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["visdrone", "coco", "yolo", "csv"], case_sensitive=False),
    help="Of the result files. Default: visdrone for its ten classes, or else coco.",
)


@click.command("eval")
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


@click.command()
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
    report = protocols.score_rows(found.rows, dataset, protocol).plain()
    click.echo(f"{found.missing} of {len(dataset)} images have no results, and so no detections", err=as_json)
    if found.unmatched:
        click.echo(f"{found.unmatched} results match no image and were left out", err=as_json)
    _print_report(
        report | {"images": len(dataset), "missing": found.missing, "unmatched": found.unmatched}, as_json
    )


def _print_report(report: dict[str, Any], as_json: bool) -> None:
    from rrtrain.scoring import as_table

    click.echo(json.dumps(report, indent=1) if as_json else as_table(report))


COMMANDS = [evaluate_run, score]
