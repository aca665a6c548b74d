"""What FillDuck buys: train with no pasting, the paper's and the default at equal budget, and compare.

DATA is a VisDrone dataset with train and val splits. The same command goes on where it was stopped.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations, groupby, product
from pathlib import Path

import click
import numpy as np

import rrdata
from benchmarks.hold_out import FLIGHT
from rrcli.common import OneLineErrorCommand
from rrdata.utils.files import write_atomically
from rrdata.utils.progress import usable_cores, with_bar
from rrtrain.config.resolving import read_overrides
from rrtrain.scoring.matching import Matches, match_images
from rrtrain.scoring.official import summarise
from rrtrain.scoring.protocols import choose_protocol, counted_rows
from rrtrain.scoring.results import read_results

ARMS = ("off", "paper", "default")
RARE = ("bicycle", "tricycle", "awning-tricycle")
MEASURES = ("AP", "rare AP")
Pair = tuple[str, str]
Runs = dict[str, list[list[Matches]]]  # by arm, seed and image


def train_and_detect(
    root: Path, out: Path, options: Sequence[str], threads: int, arm: str, seed: int
) -> Path:
    """The folder of the last checkpoint's results. The best one's would be chosen on the scored images."""
    run, results = out / f"{arm}-{seed}", out / f"{arm}-{seed}-results"
    if results.exists():
        return results
    unfinished, log = results.with_suffix(".partial"), run.with_suffix(".log")
    if unfinished.exists():
        shutil.rmtree(unfinished)
    train = rrdata.open_dataset(root, "train").split.home  # alone, so that the run does not validate too
    own = ["--set", f"recipe.fillduck={arm}", "--set", f"seed={seed}"]
    for words in (
        ["run", train, "--out", run, *options, *own],
        ["eval", run / "last.pt", root, "--out", unfinished],
    ):
        click.echo(f"rrtrain {words[0]}: {run}", err=True)
        with log.open("a") as file:
            command = [sys.executable, "-m", "rrtrain", *words]
            limited = os.environ | {"OMP_NUM_THREADS": str(threads)}
            if subprocess.run(command, stdout=file, stderr=file, env=limited).returncode:
                raise click.ClickException(f"rrtrain {words[0]} did not finish; see {log}")
    return unfinished.rename(results)


def measures(images: Sequence[Matches]) -> tuple[float, float]:
    scores = summarise(images)
    rare = [scores.per_class[name]["AP"] for name in RARE if name in scores.per_class]
    return scores.overall["AP"], np.mean(rare) if rare else np.nan


def intervals(
    runs: Runs, groups: list[list[int]], with_seeds: bool, resamples: int
) -> dict[Pair, np.ndarray]:
    """The 2.5th and 97.5th percentiles of each difference.

    All arms are scored on the same redrawn groups of images and, if asked, each on redrawn seeds.
    """
    rng, means = np.random.default_rng(0), {arm: [] for arm in runs}
    for _ in with_bar(range(resamples), resamples, "resampling"):
        images = sorted(
            image for group in rng.integers(len(groups), size=len(groups)) for image in groups[group]
        )
        for arm, seeds in runs.items():
            values = np.array([measures([run[image] for image in images]) for run in seeds])
            means[arm].append((rng.choice(values, len(values)) if with_seeds else values).mean(axis=0))
    return {
        (first, second): np.nanpercentile(np.subtract(means[second], means[first]), [2.5, 97.5], axis=0).T
        for first, second in combinations(runs, 2)
    }


def as_tables(runs: Runs, names: Sequence[str], resamples: int) -> str:
    found = {arm: np.array([measures(run) for run in seeds]) for arm, seeds in runs.items()}
    lines = ["| FillDuck | AP: mean (each seed) | Rare AP: mean (each seed) |", "|---|---|---|"]
    for arm, values in found.items():
        cells = [f"{seeds.mean():.2f} ({', '.join(f'{one:.2f}' for one in seeds)})" for seeds in values.T]
        lines.append(f"| {arm} | {' | '.join(cells)} |")

    flights = [list(rows) for _, rows in groupby(range(len(names)), lambda row: names[row][FLIGHT])]
    narrow = intervals(runs, [[row] for row in range(len(names))], False, resamples)
    wide = intervals(runs, flights, True, resamples)
    lines += ["", "| Difference | | 95% over images | 95% over flights and seeds |", "|---|---|---|---|"]
    for (first, second), (at, measure) in product(narrow, enumerate(MEASURES)):
        gain = (found[second] - found[first])[:, at].mean()
        spans = ["{:+.2f} to {:+.2f}".format(*each[first, second][at]) for each in (narrow, wide)]
        lines.append(f"| {second} - {first}, {measure} | {gain:+.2f} | {' | '.join(spans)} |")
    return "\n".join(lines)


def require_equal_settings(folders: list[Path]) -> None:
    """The plan names a preset, whose values may have changed between two sittings."""
    first, *others = (read_overrides(folder / "config.toml", []) for folder in folders)
    for folder, settings in zip(folders[1:], others, strict=True):
        changed = {key for key in first | settings if first.get(key) != settings.get(key)}
        if unfair := changed - {"seed", "recipe.fillduck"}:
            raise click.ClickException(f"{folder} and {folders[0]} differ in {', '.join(sorted(unfair))}")


def require_same_plan(out: Path, plan: list[str]) -> None:
    """`rrtrain run` would take new steps or a new rate on resuming, and leave the arms unequal."""
    file = out / "plan.json"
    if not file.exists():
        if out.exists() and any(out.iterdir()):
            raise click.ClickException(f"{out} is not empty")
        write_atomically(file, json.dumps(plan))
    if (earlier := json.loads(file.read_text())) != plan:
        raise click.ClickException(f"{out} was started with {' '.join(earlier)}; choose another --out")


@click.command(cls=OneLineErrorCommand, help=__doc__)
@click.argument("root", metavar="DATA", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default="runs/ablation", show_default=True)
@click.option("--preset", default="tiny", show_default=True)
@click.option("--steps", type=click.IntRange(1), required=True, help="Of each run.")
@click.option("--set", "assignments", multiple=True, help="As for rrtrain run.")
@click.option("--seeds", type=click.IntRange(1), default=2, show_default=True)
@click.option("--jobs", type=click.IntRange(1), default=1, help="Runs at once, sharing the cores.")
@click.option("--resamples", type=click.IntRange(1), default=1000, show_default=True)
def main(
    root: Path,
    out: Path,
    preset: str,
    steps: int,
    assignments: list[str],
    seeds: int,
    jobs: int,
    resamples: int,
) -> None:
    data = rrdata.open_dataset(root, "val")
    choose_protocol(data, "visdrone")  # refuses other formats before the training, not after it
    options = ["--preset", preset, "--steps", str(steps), *(f"--set={one}" for one in assignments)]
    require_same_plan(out, [str(root.resolve()), *options])
    work = partial(train_and_detect, root, out, options, max(usable_cores() // jobs, 1))
    runs: Runs = {arm: [] for arm in ARMS}
    order = [(arm, seed) for seed in range(seeds) for arm in ARMS]
    with ThreadPoolExecutor(jobs) as pool:
        for (arm, _), results in zip(order, pool.map(lambda one: work(*one), order), strict=True):
            images = counted_rows(read_results(results, data).rows, data)
            runs[arm].append([match_images([image]) for image in images])
    require_equal_settings([out / f"{arm}-{seed}" for arm, seed in order])
    click.echo(as_tables(runs, data.names, resamples))


if __name__ == "__main__":
    main()
