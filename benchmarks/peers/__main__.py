"""Time our work beside other libraries' on one core. DATA is a VisDrone dataset; RESULTS are for SCORED."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import click

from benchmarks.peers import samples, scoring, steps
from benchmarks.peers.timing import median_ms, report, use_one_core

PATH = click.Path(exists=True, path_type=Path)


def run_help(rounds: int) -> None:
    run = partial(subprocess.run, check=True, capture_output=True)
    commands = {name: [Path(sys.executable).with_name(name), "--help"] for name in ("rrdata", "rrtrain")}
    report("--help", median_ms({name: partial(run, words) for name, words in commands.items()}, rounds), {})


@click.command(help=__doc__)
@click.argument("data", type=PATH)
@click.argument("results", type=PATH)
@click.argument("scored", type=PATH)
@click.option("--only", type=click.Choice(["samples", "large", "steps", "scoring", "soft-nms", "help"]))
@click.option("--rounds", default=5, show_default=True)
@click.option("--python", type=PATH, help="Of an environment with AlbumentationsX and DALI.")
def main(data: Path, results: Path, scored: Path, only: str | None, rounds: int, python: Path | None) -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "samples": partial(samples.run, data, Path(scratch), python),
            "large": partial(samples.run_large, data, Path(scratch), python),
            "steps": partial(steps.run, data, Path(scratch)),
            "scoring": partial(scoring.run_scoring, results, scored, Path(scratch)),
            "soft-nms": partial(scoring.run_soft_nms, data),
            "help": run_help,
        }
        for name in [only] if only else parts:
            parts[name](rounds)


if __name__ == "__main__":
    main()
