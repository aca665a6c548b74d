"""The rrtrain command. Each subcommand imports what it needs, so `score` and --help never load torch."""

from pathlib import Path
from typing import Any

import click

from rrcli import predicting, scoring
from rrcli.common import (
    PATH,
    command_group,
    config_option,
    data_or_demo,
    dataset_root,
    devices_option,
    map_option,
    roadmaps_option,
    set_option,
)

STOPPED = 130  # the shell's status for an interrupted command, so that scripts do not take it for success


@command_group
def main() -> None:
    """Train, evaluate and run RRNet."""


for command in (*scoring.COMMANDS, *predicting.COMMANDS):
    main.add_command(command)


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
@map_option
def run(
    data: Path | None,
    preset: str | None,
    steps: int | None,
    config: Path | None,
    assignments: tuple[str, ...],
    class_map: dict[str, str],
    **options: Any,
) -> None:
    """Train, or resume: running the same command again goes on where it stopped.

    DATA is a dataset's root or one split's folder. Left out, it is the generated demo.
    """
    from rrtrain.config import read_overrides

    flags = {key: value for key, value in {"preset": preset, "train.steps": steps}.items() if value}
    overrides = read_overrides(config, assignments) | flags
    if class_map:
        given = overrides.get("data.class_map")
        overrides["data.class_map"] = (given if isinstance(given, dict) else {}) | class_map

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
        if outcome.report.is_file():
            click.echo(f"Its curves and mistakes are in {outcome.report}")
