"""What the recipe buys: train each arm at equal budget, with several seeds, and compare every pair.

DATA has train and val splits. An ARM is a name from the list below or, for a trial with rrtrain, a name and
its settings, as in "masked:train.mask_unlabelled=true". The same command goes on where it was stopped, and
more arms or seeds can be added to it.

\b
plain        scale, flip and crop alone
no-pastes    the recipe without FillDuck
recipe       the preset as it is
yolo-own     a small YOLO with Ultralytics' default augmentation
yolo-hook    the same with add_fillduck
yolo-recipe  the same with the whole recipe
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import click
import numpy as np

import rrdata
import rrtrain
from benchmarks.hold_out import flight_of
from rrcli.common import PATH, OneLineErrorCommand
from rrdata.utils import usable_cores, write_atomically
from rrtrain.config import read_overrides

NO_PASTES = "recipe.fillduck=off"
ARMS = {"plain": [NO_PASTES, "recipe.balanced=0", "recipe.mosaic=0"], "no-pastes": [NO_PASTES], "recipe": []}
YOLO_ARMS = ("yolo-own", "yolo-hook", "yolo-recipe")
RARE = ("bicycle", "tricycle", "awning-tricycle")


@dataclass(frozen=True)
class Plan:
    root: Path
    out: Path
    preset: str
    steps: int
    assignments: Sequence[str]
    threads: int

    def results(self, arm: str, settings: Sequence[str], seed: int) -> Path:
        """The last checkpoint's results. The best one's would be chosen on the scored images."""
        run, results = self.out / f"{arm}-{seed}", self.out / f"{arm}-{seed}-results"
        if results.exists():
            return results
        unfinished, log = Path(f"{results}.partial"), Path(f"{run}.log")
        if unfinished.exists():
            shutil.rmtree(unfinished)
        if arm in YOLO_ARMS:
            options = [f"--arm={arm.removeprefix('yolo-')}", f"--steps={self.steps}", f"--seed={seed}"]
            commands = [["benchmarks.small_yolo", self.root, run, unfinished, *options]]
        else:
            own = [*self.assignments, *settings, f"seed={seed}", f"run.validate_every={self.steps}"]
            options = [f"--preset={self.preset}", f"--steps={self.steps}", *(f"--set={one}" for one in own)]
            commands = [
                ["rrtrain", "run", self.root, "--out", run, *options],
                ["rrtrain", "eval", run / "last.pt", self.root, "--out", unfinished],
            ]
        click.echo(f"training {run}", err=True)
        for words in commands:
            with log.open("a") as file:
                limited = os.environ | {"OMP_NUM_THREADS": str(self.threads)}
                if subprocess.run(
                    [sys.executable, "-m", *words], stdout=file, stderr=file, env=limited
                ).returncode:
                    raise click.ClickException(f"{run} did not finish; see {log}")
        return unfinished.rename(results)


def parsed(arm: str) -> tuple[str, list[str]]:
    name, colon, settings = arm.partition(":")
    if not colon and name not in (*ARMS, *YOLO_ARMS):
        raise click.UsageError(f"there is no arm {name}; give its settings, as in {name}:recipe.colour=true")
    return name, settings.split() if colon else ARMS.get(name, [])


def as_tables(results: dict[str, list[Path]], data: rrdata.Dataset) -> str:
    """Each arm's AP, and each pair's difference with intervals over flights and seeds."""
    lines = ["| Arm | AP: mean (each seed) |", "|---|---|"]
    for arm, seeds in results.items():
        values = [rrtrain.score(one, data).overall["AP"] for one in seeds]
        lines.append(f"| {arm} | {np.mean(values):.2f} ({', '.join(f'{value:.2f}' for value in values)}) |")
    lines += [
        "",
        "| Difference | AP | Rare classes' AP | Classes that lose beyond the noise |",
        "|---|---|---|---|",
    ]
    for first, second in combinations(results, 2):
        compared = rrtrain.compare(
            results[first], results[second], data, groups=list(map(flight_of, data.names))
        )
        counts = {name: row["objects"] for name, row in compared.plain()["per_class"].items()}
        rare = RARE if set(RARE) <= set(counts) else [min(counts, key=counts.get)]
        cells = [
            f"{gain.difference:+.2f} ({gain.low:+.2f} to {gain.high:+.2f})"
            for gain in (compared.overall["AP"], compared.over_classes(rare))
        ]
        losers = [name for name, gain in compared.per_class.items() if gain.high < 0]
        lines.append(f"| {second} - {first} | {' | '.join(cells)} | {', '.join(losers) or 'none'} |")
    return "\n".join(lines)


def require_equal_settings(runs: dict[Path, list[str]]) -> None:
    """The plan names a preset, whose values may have changed between two sittings."""
    varied = {"seed"}.union(*(read_overrides(None, settings) for settings in runs.values()))
    stored = {folder: read_overrides(folder / "config.toml", []) for folder in runs}
    for (first, theirs), (second, ours) in combinations(stored.items(), 2):
        if unfair := {key for key in theirs | ours if theirs.get(key) != ours.get(key)} - varied:
            raise click.ClickException(f"{second} and {first} differ in {', '.join(sorted(unfair))}")


def require_same_plan(out: Path, plan: dict[str, list[str]]) -> None:
    """`rrtrain run` would take new steps or a new rate on resuming, and leave the arms unequal."""
    file = out / "plan.json"
    if not file.exists() and out.exists() and any(out.iterdir()):
        raise click.ClickException(f"{out} is not empty")
    earlier = json.loads(file.read_text()) if file.exists() else {}
    for key in plan.keys() & earlier.keys():
        if earlier[key] != plan[key]:
            raise click.ClickException(
                f"{out} was started with {' '.join(earlier[key])}; choose another --out"
            )
    write_atomically(file, json.dumps(earlier | plan))


@click.command(cls=OneLineErrorCommand, help=__doc__)
@click.argument("root", metavar="DATA", type=PATH)
@click.argument("arms", metavar="[ARM]...", nargs=-1)
@click.option("--out", type=PATH, default="runs/ablation", show_default=True)
@click.option("--preset", default="tiny", show_default=True)
@click.option("--steps", type=click.IntRange(1), required=True, help="Of each run.")
@click.option("--set", "assignments", multiple=True, help="As for rrtrain run, for every arm.")
@click.option("--seeds", type=click.IntRange(1), default=2, show_default=True)
@click.option("--jobs", type=click.IntRange(1), default=1, help="Runs at once, sharing the cores.")
def main(
    root: Path,
    arms: Sequence[str],
    out: Path,
    preset: str,
    steps: int,
    assignments: list[str],
    seeds: int,
    jobs: int,
) -> None:
    data, chosen = rrdata.open_dataset(root, "val"), dict(map(parsed, arms or ARMS))
    shared = [str(root.resolve()), f"--preset={preset}", f"--steps={steps}", *assignments]
    require_same_plan(out, {"every arm": shared} | chosen)
    plan = Plan(root, out, preset, steps, assignments, threads=max(usable_cores() // jobs, 1))
    order = [(arm, settings, seed) for seed in range(seeds) for arm, settings in chosen.items()]
    results: dict[str, list[Path]] = {arm: [] for arm in chosen}
    with ThreadPoolExecutor(jobs) as pool:
        for (arm, _, _), folder in zip(order, pool.map(lambda one: plan.results(*one), order), strict=True):
            results[arm].append(folder)
    require_equal_settings({out / f"{arm}-{seed}": own for arm, own, seed in order if arm not in YOLO_ARMS})
    click.echo(as_tables(results, data))


if __name__ == "__main__":
    main()
