"""Starting or resuming a run."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from rrdata.loading import Flat
from rrtrain.config import resolve
from rrtrain.runtime import is_leader, launch, world_size
from rrtrain.training.folder import RunFolder
from rrtrain.training.job import plan_job
from rrtrain.training.loop import train


class Outcome(NamedTuple):
    folder: Path
    step: int
    finished: bool
    scores: dict[str, Any] | None  # of the best checkpoint


def start_run(
    root: Path,
    overrides: Flat,
    *,
    demo: bool = False,
    out: Path | None = None,
    roadmaps: Path | None = None,
    init: Path | None = None,
    devices: int | None = None,
) -> Outcome:
    """Train on the dataset at `root`, or go on with the run that is in `out`."""
    preset = "base" if torch.cuda.is_available() and not demo else "tiny"
    if out and (last := RunFolder(out).last()):
        preset = last.config.preset  # so that a run can move between a GPU and a CPU
    config = resolve(overrides, preset, demo)
    folder = RunFolder(out or Path("runs", f"{root.resolve().name}-{config.preset}"))
    size = world_size(devices, config.run.backend)
    with folder.claimed() if is_leader() else nullcontext():
        job = plan_job(config, root, roadmaps, folder, init, size)
        step = (
            job.start if job.finished_at(job.start) else launch(partial(train, job), size, config.run.backend)
        )
        return Outcome(folder.path, step, job.finished_at(step), folder.scores())
