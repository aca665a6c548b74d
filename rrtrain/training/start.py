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
from rrtrain.training.resuming import resumed_config


class Outcome(NamedTuple):
    folder: Path
    step: int
    finished: bool
    scores: dict[str, Any] | None  # of the best checkpoint
    report: Path  # the page about it; a run with no val split writes none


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
    """Train, or go on with the run that is in the folder.

    Args:
        root: the dataset's root, or one split's folder.
        overrides: settings by dotted key. They go on top of the preset, or of a resumed run's own settings.
        demo: whether `root` is the generated demo, for which the presets are cut down.
        out: the run's folder; by default `runs/<dataset>-<preset>`.
        roadmaps: a folder of the user's own road maps.
        init: weights for a new run to start from.
        devices: the number of GPUs, or of CPU processes; by default every GPU.
    """
    default_preset = "base" if torch.cuda.is_available() and not demo else "tiny"
    preset = str(overrides.get("preset", default_preset)).lower()
    folder = RunFolder(out or Path("runs", f"{root.resolve().name}-{preset}"))
    stored = folder.config()
    config = resumed_config(stored, overrides) if stored else resolve(overrides, preset, demo)
    size = world_size(devices, config.run.backend)
    with folder.claimed() if is_leader() else nullcontext():
        job = plan_job(config, root, roadmaps, folder, init, size)
        idle = job.finished_at(job.start) and not job.rescore_best
        step = job.start if idle else launch(partial(train, job), size, config.run.backend)
        return Outcome(folder.path, step, job.finished_at(step), folder.scores(), folder.report)
