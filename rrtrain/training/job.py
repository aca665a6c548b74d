"""Everything that is checked and decided before the ranks start."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rrdata.datasets import Dataset, Survey, open_dataset, survey
from rrdata.fillduck import FillDuck
from rrdata.formats import absolute, find_splits, list_files, trained_map
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.loading import Stream, updated
from rrdata.transforms import Compose
from rrdata.utils import InputError, digest
from rrtrain.checkpoints import BEST, find_checkpoint
from rrtrain.config import HOURGLASS, Config
from rrtrain.inference import Evaluation, require_same_classes
from rrtrain.training.batching import Batching, split_batch
from rrtrain.training.folder import RunFolder
from rrtrain.training.resuming import allowed_changes

_PASTE_SAMPLES, _LANDMARKS = 32, 32


@dataclass(frozen=True)
class Job:
    config: Config  # with the steps and the working scale filled in
    steps: int
    start: int
    batching: Batching
    train: Dataset
    recipe: Compose
    validation: Evaluation | None
    folder: RunFolder
    init: Path | None
    facts: dict[str, Any]  # what a resumed run is compared on, besides its config
    landmarks: list[str]  # a few of the images, by which the dataset is known after a move and a change
    rescore_best: bool  # the val split has changed, so the best score so far says nothing
    notes: list[str]  # for the user, and for the run's log

    def finished_at(self, step: int) -> bool:
        scores = self.folder.scores() or {}
        return step == self.steps and (not self.validation or scores.get("validated") == self.steps)


def plan_job(
    config: Config, root: Path, roadmaps: Path | None, folder: RunFolder, init: Path | None, devices: int
) -> Job:
    last = folder.last()
    # A resumed run keeps its classes, even those that today's defaults would make regions or drop.
    inherited = trained_map(last.classes, last.config.data.class_map) if last else None
    open_split = partial(open_dataset, root, class_map=config.data.class_map, inherited_map=inherited)
    train = open_split("train", roadmaps=roadmaps, cache=config.run.cache)
    train.require_labels("training")
    found = survey(train)
    found.require_sound()
    if not len(found.labels):
        raise InputError(f"the {train.split.name} split of {root} has no objects to learn from")
    facts = {"devices": devices, "data path": str(root.absolute()), "training data": _identity(found)}
    facts["road maps"] = _roadmaps_identity(train.split.roadmaps)
    exclude = config.recipe.exclude
    facts["excluded donors"] = (
        exclude and f"fingerprint {digest(Path(exclude).expanduser().read_bytes())[:16]}"
    )
    notes = [
        f"training on {len(train)} images with {len(found.labels)} objects of {len(train.classes)} classes"
    ]
    if train.split.orphans:
        notes.append(
            f"label files that match no image: {len(train.split.orphans)}; `rrdata check` lists them"
        )
    if found.dropped:
        notes.append(f"empty or repeated rows dropped: {len(found.dropped)}; `rrdata check` lists them")

    val = open_split("val") if "val" in find_splits(absolute(root)) else None
    validation, facts["validation data"] = _validation(val, train) if val else (None, "none")
    if validation is None:
        notes.append("there is no val split with objects, so nothing will be scored")

    # Once it has been loaded, --init may be left out; but a new one must not pass unnoticed.
    earlier = last.training["facts"].get("--init") if last and last.training else None
    facts["--init"] = init.name if init else earlier
    if init and not last:
        init = find_checkpoint(init)
    start, seen = (last.step, last.training["seen"]) if last and last.training else (0, 0)
    batching, settings = split_batch(config.train, devices), config.train
    if config.model.backbone == HOURGLASS and batching.device_batch == 1 and config.recipe.crop <= 128:
        raise InputError(
            "the hourglass shrinks such a crop to one cell; BatchNorm needs two images or a larger crop"
        )
    if config.model.rescore and settings.refine_from == 1:
        raise InputError("train.refine_from=1 never trains stage 2, so set model.rescore=false too")
    by_epochs = start + math.ceil((settings.epochs * len(train) - seen) / batching.total)
    steps = settings.steps or max(by_epochs, settings.min_steps, start)
    working_scale = config.recipe.fitted(found).scale
    config = updated(config, {"train.steps": steps, "recipe.working_scale": working_scale})
    notes.append(
        f"working scale {working_scale:g}; the median object is {found.typical_size:.0f} pixels across"
    )
    images = [f"{name}:{train.image_path(at).stat().st_size}" for at, name in enumerate(train.names)]
    changes = {}
    if last:
        changes = allowed_changes(last, config, train.classes, facts, images, folder.path)
        notes += [f"changed {line}" for line in changes.values()]
        if steps == start and "training data" in changes:
            raise InputError(
                f"{folder.path} finished before the training data changed; "
                "ask for more --steps or another --out"
            )
        if steps < start:
            raise InputError(
                f"{folder.path} is already at step {start}; ask for more --steps or another --out"
            )
        notes.append(f"resuming from step {start}")
        if (best := folder.scores()) and best["step"] > start:
            notes.append(f"best.pt is from the later step {best['step']}, and stays until it is beaten")

    recipe = Compose([])
    if start < steps:
        config.recipe.prepare(train)
        recipe = config.recipe.build(donors=train)
        notes += [str(step.forecast) for step in recipe.steps if isinstance(step, FillDuck) and step.forecast]
        notes.append(_pastes_per_crop(train, recipe, config.seed))
    landmarks = images[:: math.ceil(len(images) / _LANDMARKS)]
    rescore = "validation data" in changes and (folder.path / BEST).is_file()
    return Job(
        config,
        steps,
        start,
        batching,
        train,
        recipe,
        validation,
        folder,
        init,
        facts,
        landmarks,
        rescore,
        notes,
    )


def _validation(data: Dataset, train: Dataset) -> tuple[Evaluation | None, str]:
    require_same_classes(train.classes, data.classes, "the training split")
    found = survey(data)
    evaluation = Evaluation.of(data, found)
    return (evaluation, _identity(found)) if len(found.labels) else (None, "none")


def _identity(found: Survey) -> str:
    return (
        f"{len(found.objects_per_image)} images, {len(found.labels)} objects, fingerprint {found.fingerprint}"
    )


def _roadmaps_identity(folder: Path | None) -> str:
    if folder is None:
        return "estimated"
    files = list_files(folder, IMAGE_SUFFIXES)
    contents = (digest(name, (folder / file).read_bytes()) for name, file in files.items())
    return f"{len(files)} given, fingerprint {digest(*contents)[:16]}"


def _pastes_per_crop(train: Dataset, recipe: Compose, seed: int) -> str:
    stream = Stream(train, seed)
    counts = [recipe(*stream.draw(0, position)).pasted.sum() for position in range(_PASTE_SAMPLES)]
    return f"pasted objects in a crop: {np.mean(counts):.1f}"
