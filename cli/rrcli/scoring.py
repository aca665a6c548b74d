"""rrtrain's commands that score detections."""

import glob
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rrcli.common import (
    PATH,
    data_or_demo,
    dataset_root,
    devices_option,
    json_option,
    map_option,
    set_option,
)

if TYPE_CHECKING:
    from rrdata import Dataset
    from rrtrain.scoring import Comparison, Matches, Truth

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
report_option = click.option(
    "--report", type=PATH, metavar="DIR", help="Write a page of curves and mistakes to DIR/index.html."
)
numbering_option = click.option(
    "--numbering",
    metavar="HOW",
    help="What the results' class ids stand for: ids, visdrone, from-0, from-1, or a list such as "
    "0=car,1=bus. Default: the one that the boxes support.",
)
image_numbering_option = click.option(
    "--image-numbering",
    type=click.Choice(["ids", "names", "from-0", "from-1"]),
    help="What a COCO results file's image ids stand for. Default: the one that the boxes support.",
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
@map_option
@click.option("--scales", metavar="A,B,...", help="Test at these scales. Default: the run's.")
@click.option("--flip/--no-flip", default=None, help="Also test the mirror image. Default: the run's.")
@set_option
@devices_option
@report_option
@json_option
def evaluate_run(
    checkpoint: Path,
    data: Path | None,
    split: str | None,
    out: Path | None,
    class_map: dict[str, str],
    scales: str | None,
    flip: bool | None,
    assignments: tuple[str, ...],
    report: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Score RUN, a run folder or a checkpoint, on a split of DATA (by default, the demo)."""
    from rrtrain.config import read_overrides

    flags = {"test.scales": scales and f"[{scales}]", "test.flip": flip}
    settings = read_overrides(None, [*assignments, *(f"{k}={v}" for k, v in flags.items() if v is not None)])
    dataset = _open_split(data, split, class_map, report, checkpoint)
    if out is None and not dataset.labelled:
        out = Path("results", dataset.split.name)

    from rrtrain.inference import evaluate

    if not (done := evaluate(checkpoint, dataset, settings, out=out, **options)):
        return
    evaluation, found = done
    if out:
        click.echo(f"Wrote results for {len(dataset)} images to {out}", err=True)
    if dataset.labelled:
        _print_scores(evaluation.report(found), as_json)
    else:
        click.echo("{}" if as_json else "The split has no annotations, so there are no scores.")
    if report:
        _write_report(report, evaluation.matches(found), str(checkpoint))


@click.command()
@click.argument("results", type=PATH)
@data_or_demo
@split_option
@protocol_option
@map_option
@numbering_option
@image_numbering_option
@report_option
@json_option
def score(
    results: Path,
    data: Path | None,
    split: str | None,
    protocol: str | None,
    class_map: dict[str, str],
    report: Path | None,
    as_json: bool,
    **numberings: str | None,
) -> None:
    """Score any detector's RESULTS: a folder of VisDrone or YOLO text files, or a COCO or CSV file."""
    from rrtrain.scoring import Truth, match, read_results, summarise

    truth = Truth.of(_open_split(data, split, class_map, report), protocol)
    found = read_results(results, truth, **numberings)
    click.echo("\n".join(found.notes), err=as_json)
    matches = match(found.table, truth)
    counts = {"images": len(truth.data), "missing": found.missing, "unmatched": found.unmatched}
    _print_scores(summarise(matches).plain() | counts, as_json)
    if report:
        _write_report(report, matches, str(results), found.notes)


@click.command()
@click.argument("a")
@click.argument("b")
@data_or_demo
@split_option
@protocol_option
@map_option
@numbering_option
@image_numbering_option
@report_option
@json_option
def compare(
    a: str,
    b: str,
    data: Path | None,
    split: str | None,
    protocol: str | None,
    class_map: dict[str, str],
    report: Path | None,
    as_json: bool,
    **numberings: str | None,
) -> None:
    """Say whether B is better than A on a split of DATA, with 95% intervals.

    A and B are each results, as `score` takes them, or a run, as `eval` does. For several seeds, join
    their paths with commas, or give a pattern in quotes, such as 'runs/base-*'.
    """
    from rrtrain.scoring import Comparison, Truth

    sides = _paths_in(a), _paths_in(b)
    run = next(filter(_is_run, sides[0] + sides[1]), None)
    truth = Truth.of(_open_split(data, split, class_map, report, run), protocol)
    first, second = ([_matches_of(path, truth, numberings, as_json) for path in side] for side in sides)
    comparison = Comparison(first, second)
    click.echo(json.dumps(comparison.plain(), indent=1) if as_json else str(comparison))
    if report:
        _write_report(report, comparison, a, b)


def _open_split(
    data: Path | None,
    split: str | None,
    class_map: dict[str, str],
    report: Path | None,
    run: Path | None = None,
) -> Dataset:
    """For a run, the split is read as in its training, and needs its images."""
    from rrdata import open_dataset

    inherited = None
    if run:
        from rrtrain.inference import inherited_map

        inherited = inherited_map(run, class_map)
    dataset = open_dataset(
        dataset_root(data),
        split,
        class_map=class_map,
        default_split="val",
        inherited_map=inherited,
        require_images=bool(run),
    )
    if report:
        from rrtrain.scoring import require_room_for_report

        dataset.require_labels("a report")
        require_room_for_report(report, dataset)
    return dataset


def _write_report(folder: Path, source: Matches | Comparison, *about: Any) -> None:
    from rrtrain.scoring import REPORT, Comparison, write_comparison, write_report

    write: Any = write_comparison if isinstance(source, Comparison) else write_report
    write(folder / REPORT, source, *about)
    click.echo(f"Wrote {folder / REPORT}", err=True)


def _paths_in(side: str) -> list[Path]:
    paths = []
    for part in [side] if os.path.exists(side) else filter(None, map(str.strip, side.split(","))):  # noqa: PTH110
        path = Path(part).expanduser()
        found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
        if not found:
            raise click.ClickException(f"{part} does not exist")
        paths += found
    if not paths or len({path.resolve() for path in paths}) < len(paths):
        raise click.ClickException(f"{side!r} must name each run once: a repeat would hide the seeds' spread")
    return paths


def _is_run(path: Path) -> bool:
    return any(path.glob("*.pt")) if path.is_dir() else path.suffix in (".pt", ".pth")


def _matches_of(path: Path, truth: Truth, numberings: dict[str, str | None], as_json: bool) -> Matches:
    from rrtrain.scoring import match, read_results

    if not _is_run(path):
        found = read_results(path, truth, **numberings)
        click.echo("\n  ".join([f"{path}:", *found.notes]), err=as_json)
        return match(found.table, truth)
    from rrtrain.inference import evaluate

    if not (done := evaluate(path, truth.data, {}, truth.protocol)):
        raise click.ClickException("compare starts its own processes; run it without a launcher")
    return done[0].matches(done[1])


def _print_scores(scores: dict[str, Any], as_json: bool) -> None:
    from rrtrain.scoring import as_table

    click.echo(json.dumps(scores, indent=1) if as_json else as_table(scores))


COMMANDS = [evaluate_run, score, compare]
