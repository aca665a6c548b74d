"""Running a detector over a split, shared among the ranks, and scoring it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from rrdata.datasets import Dataset, Survey, survey
from rrdata.formats import ClassMap, trained_map
from rrdata.geometry import Ints
from rrdata.loading import Flat
from rrdata.utils import InputError, require_unused, with_bar
from rrtrain.checkpoints import open_checkpoint
from rrtrain.inference.detector import Detector, load
from rrtrain.runtime import Ranks, is_leader, launch, world_size
from rrtrain.scoring import (
    MAX_DETECTIONS,
    Detections,
    Matches,
    ResultWriter,
    Truth,
    choose_protocol,
    detection_cap,
    match,
    summarise,
    table_of,
)

Stages = list[list[Detections]]  # for each image, the final detections and stage 1's


@dataclass(frozen=True)
class Evaluation:
    """A split that has been checked, and how to score it.

    Attributes:
        data: the split.
        protocol: "visdrone" or "coco".
        cap: how many detections to keep in an image.
    """

    data: Dataset
    protocol: str
    cap: int

    @classmethod
    def of(cls, data: Dataset, found: Survey, protocol: str | None = None) -> Evaluation:
        """For the split `data`, whose survey is `found`, by `protocol` or else the one that suits it."""
        found.require_sound()
        protocol = choose_protocol(data, protocol)
        densest = int(found.objects_per_image.max())
        return cls(data, protocol, MAX_DETECTIONS if protocol == "visdrone" else detection_cap(densest))

    def detect(self, detector: Detector, ranks: Ranks, stopped: Callable[[], bool] = bool) -> Stages | None:
        """What `detector` finds, with the split's labels, on all `ranks`; None if one was `stopped`."""
        labels = _labels_in(self.data.class_map, detector.classes)
        mine = range(ranks.rank, len(self.data), ranks.size)
        shown = with_bar(mine, len(mine), f"detecting in {self.data.split.name}") if ranks.leads else mine
        stream = detector.predict_many_stages(map(self.data.image_path, mine), with_stage1=True, cap=self.cap)
        found = {}
        for index, stages in zip(shown, stream, strict=True):
            if stopped():
                break
            found[index] = [stage.relabelled(labels) for stage in stages]
        everyone = {index: stages for part in ranks.gather(found) for index, stages in part.items()}
        return [everyone[index] for index in sorted(everyone)] if len(everyone) == len(self.data) else None

    def matches(self, found: Stages, stage: int = 0) -> Matches:
        """The matches of what `detect` `found`: the final boxes, or with `stage` 1 that stage's."""
        return match(table_of([stages[stage] for stages in found]), self._truth)

    def report(self, found: Stages) -> dict[str, Any]:
        """`Scores.plain()` of the final boxes that `detect` `found`, with stage 1's under "stage1"."""
        final, stage1 = (summarise(self.matches(found, stage)).plain() for stage in (0, 1))
        return final | {"stage1": stage1}

    @cached_property
    def _truth(self) -> Truth:
        return Truth.of(self.data, self.protocol)


def require_same_classes(known: Sequence[str], scored: Sequence[str], owner: str) -> None:
    """Refuse `scored` classes that are not those `known` to the `owner`. Their order may differ."""
    if sorted(known) != sorted(scored):
        raise _other_classes(known, scored, owner)


def inherited_map(run: Path, class_map: Mapping[str, str]) -> dict[str, str]:
    """The map with which data reads as in the training of `run`, followed by the user's `class_map`."""
    checkpoint = open_checkpoint(run)
    trained = trained_map(checkpoint.classes, checkpoint.config.data.class_map)
    return {old: class_map.get(new, new) for old, new in trained.items()}


def evaluate(
    run: Path,
    data: Dataset,
    settings: Flat,
    protocol: str | None = None,
    devices: int | None = None,
    out: Path | None = None,
    form: str | None = None,
) -> tuple[Evaluation, Stages] | None:
    """Detect in a whole split. Later ranks get None.

    Args:
        run: a run's folder or a checkpoint.
        data: the split.
        settings: changes to the test procedure.
        protocol: which sets the number of detections to keep.
        devices: the number of GPUs or CPU processes; by default all GPUs.
        out: a new folder for result files.
        form: of those files, as `ResultWriter` takes it.
    """
    if "test.max_detections" in settings:
        raise InputError(
            "in eval the protocol sets the number of detections; test.max_detections is for predict"
        )
    writer = None
    if out is not None and is_leader():
        data.require_outside(out)
        require_unused(out)
        writer = ResultWriter(out, data.classes, form, data.coco_ids())
    evaluation = Evaluation.of(data, survey(data), protocol)
    backend = settings.get("run.backend", "auto")
    found = launch(partial(_detect_on_rank, evaluation, run, settings), world_size(devices, backend), backend)
    if found is None:
        return None
    if writer:
        for index, (final, _) in enumerate(found):
            writer.add(data.names[index], data.image_path(index).suffix, final, data.image_size(index))
        writer.finish()
    return evaluation, found


def _detect_on_rank(evaluation: Evaluation, run: Path, settings: Flat, ranks: Ranks) -> Stages | None:
    found = evaluation.detect(load(run, ranks.device, settings), ranks)
    return found if ranks.leads else None


def _labels_in(class_map: ClassMap, known: Sequence[str]) -> Ints:
    """The split's label for each of a detector's classes; negative for one that the map takes away."""
    labels = [class_map.label_of(name) for name in known]
    if None in labels or not set(labels) >= set(range(len(class_map.classes))):
        raise _other_classes(known, class_map.classes, "the checkpoint")
    return np.array(labels)


def _other_classes(known: Sequence[str], scored: Sequence[str], owner: str) -> InputError:
    return InputError(
        f"{owner} has the classes {', '.join(known)}, but the split to score has {', '.join(scored)}; "
        "--map renames or drops the split's"
    )
