"""The GPU tests, and each preset's speed and peak memory against the same model in plain eager fp32.

Offline, on the demo, with no pretrained weights. Without a GPU the same code runs under CPU autocast.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import torch

import rrdata
from rrdata.demo.dataset import cached_demo
from rrdata.utils.progress import usable_cores
from rrtrain.config.resolving import read_overrides, resolve
from rrtrain.config.settings import Config
from rrtrain.model.losses import rrnet_losses
from rrtrain.model.rrnet import RRNet
from rrtrain.model.targets import box_targets
from rrtrain.runtime import hardware
from rrtrain.runtime.ranks import Ranks
from rrtrain.training.batching import Batching
from rrtrain.training.learner import Learner

Stepper = Callable[[int, Iterator[rrdata.Batch]], object]
DEVICE = hardware.default_device()
ON_GPU = DEVICE.type == "cuda"


def tuned(model: RRNet, config: Config, steps: int) -> Stepper:
    batching = Batching(1, config.train.device_batch, 1, config.train.lr)
    return Learner(model, config, batching, steps, Ranks(DEVICE)).step


def plain(model: RRNet, config: Config, steps: int) -> Stepper:
    """As the original trains: fp32, the default memory layout, eager, and an unfused Adam."""
    optimizer = torch.optim.Adam(model.to(DEVICE).parameters(), config.train.lr)
    weights = torch.tensor([1, config.train.size_weight, 1, 1], device=DEVICE)

    def step(_: int, batches: Iterator[rrdata.Batch]) -> None:
        batch = next(batches)
        boxes = box_targets(batch, config.train.box_reach)
        outputs = model(batch.images.contiguous(), boxes.cells)
        optimizer.zero_grad()
        (rrnet_losses(outputs, batch, boxes, model.log_sizes, config.train.refine_beta) @ weights).backward()
        optimizer.step()

    return step


def measure(
    make: Callable[..., Stepper], config: Config, warm: int, steps: int
) -> tuple[float, float, float]:
    """Images a second, the share of the time that the host waits for the loader, and peak GPU gigabytes."""
    data, waits = rrdata.open_dataset(cached_demo()), []
    workers = min(usable_cores() - 1, 12) if ON_GPU else 0
    loader = rrdata.make_loader(data, config.recipe.build(data), config.train.device_batch, workers)

    def timed(batches: Iterator[rrdata.Batch]) -> Iterator[rrdata.Batch]:
        while True:
            start = time.perf_counter()
            batch = next(batches)
            waits.append(time.perf_counter() - start)
            yield batch

    def now() -> float:
        if ON_GPU:
            torch.cuda.synchronize()
        return time.perf_counter()

    torch.compiler.reset()
    take = make(RRNet(len(data.classes), config.model, config.proposals), config, warm + steps)
    batches = hardware.prefetched(timed(loader.steps(warm + steps)), DEVICE)
    for step in range(warm):
        take(step, batches)
    if ON_GPU:
        torch.cuda.reset_peak_memory_stats()
    start = now()
    for step in range(warm, warm + steps):
        take(step, batches)
    seconds = now() - start
    loader.close()
    peak = torch.cuda.max_memory_allocated() / 1e9 if ON_GPU else float("nan")
    return steps * config.train.device_batch / seconds, sum(waits[warm:]) / seconds, peak


@click.command(help=__doc__)
@click.option("--preset", "presets", multiple=True, default=["tiny", "base", "paper"], show_default=True)
@click.option("--steps", default=40 if ON_GPU else 2, show_default=True)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE")
@click.option("--tests/--no-tests", default=True, show_default=True)
def main(presets: tuple[str, ...], steps: int, assignments: tuple[str, ...], tests: bool) -> None:
    command = [sys.executable, "-m", "pytest", "-q", "-m", "", "tests/rrtrain/runtime/test_gpu.py"]
    status = (
        subprocess.run(
            command, cwd=Path(__file__).parents[1], env=os.environ | {"RRNET_TEST_GPU": "1"}
        ).returncode
        if tests
        else 0
    )
    torch.backends.cudnn.benchmark = True
    print(f"{hardware.describe(DEVICE)}, torch {torch.__version__}")
    print(
        f"{'preset':8}{'images/s':>10}{'in fp32':>10}{'ratio':>8}{'waiting':>9}{'peak GB':>9}{'in fp32':>9}"
    )
    for preset in presets:
        config = resolve(read_overrides(None, assignments) | {"model.pretrained": False}, preset)
        (speed, waiting, peak), (base, _, base_peak) = (
            measure(make, config, 10 if ON_GPU else 1, steps) for make in (tuned, plain)
        )
        print(
            f"{preset:8}{speed:10.2f}{base:10.2f}{speed / base:7.2f}x{waiting:9.1%}"
            f"{peak:9.1f}{base_peak:9.1f}",
            flush=True,
        )
    sys.exit(status)


if __name__ == "__main__":
    main()
