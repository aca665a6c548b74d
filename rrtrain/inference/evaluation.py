"""Running a detector over a split, shared among the ranks, and scoring it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rrdata.datasets import Dataset, Survey, survey
from rrdata.imaging import Canvas, Photo, read_size
from rrdata.loading import Flat
from rrdata.utils import InputError, require_unused, with_bar
from rrtrain.inference.detector import Detector, load
from rrtrain.runtime import Ranks, is_leader, launch, world_size
from rrtrain.scoring import (
    MAX_DETECTIONS,
    Detections,
    ResultWriter,
    choose_protocol,
    coco_ids,
    detection_cap,
    score,
)

ScoresJson = dict[str, Any]  # `Scores.plain()` of the final boxes, with stage 1's under "stage1"


@dataclass(frozen=True)
class Evaluation:
    """A split that has been checked, and how to score it."""

    data: Dataset
    protocol: str
    cap: int  # detections to keep in an image

    @classmethod
    def of(cls, data: Dataset, found: Survey, protocol: str | None = None) -> "Evaluation":
        found.require_sound()
        protocol = choose_protocol(data, protocol)
        densest = int(found.objects_per_image.max())
        return cls(data, protocol, MAX_DETECTIONS if protocol == "visdrone" else detection_cap(densest))

    def detect(
        self, detector: Detector, ranks: Ranks, stopped: Callable[[], bool] = bool
    ) -> list[list[Detections]] | None:
        """Each image's detections, final and stage 1, on every rank; None if any rank was stopped."""
        require_same_classes(detector.classes, self.data.classes, "the checkpoint")
        to_dataset = np.array([self.data.classes.index(name) for name in detector.classes])
        mine = range(ranks.rank, len(self.data), ranks.size)
        found = {}
        for index in (
            with_bar(mine, len(mine), f"detecting in {self.data.split.name}") if ranks.leads else mine
        ):
            if stopped():
                break
            stages = detector.predict_stages(
                Canvas.of(Photo(self.data.image_path(index))), with_stage1=True, cap=self.cap
            )
            found[index] = [stage._replace(labels=to_dataset[stage.labels]) for stage in stages]
        everyone = {index: stages for part in ranks.gather(found) for index, stages in part.items()}
        return [everyone[index] for index in sorted(everyone)] if len(everyone) == len(self.data) else None

    def report(self, found: list[list[Detections]]) -> ScoresJson:
        final, stage1 = (
            score(dict(zip(self.data.names, stage, strict=True)), self.data, self.protocol).plain()
            for stage in zip(*found, strict=True)
        )
        return final | {"stage1": stage1}


def require_same_classes(known: Sequence[str], scored: Sequence[str], owner: str) -> None:
    """Their order may differ, since classes are matched by name."""
    if sorted(known) != sorted(scored):
        raise InputError(
            f"{owner} has the classes {', '.join(known)}, but the split to score has {', '.join(scored)}"
        )


def evaluate(
    run: Path,
    data: Dataset,
    settings: Flat,
    protocol: str | None,
    devices: int | None,
    out: Path | None,
    form: str | None,
) -> ScoresJson | None:
    """Detect, write result files to any `out`, and score. None on later ranks, or with no annotations."""
    if "test.max_detections" in settings:
        raise InputError(
            "in eval the protocol sets the number of detections; test.max_detections is for predict"
        )
    writer = None
    if out is not None and is_leader():
        data.require_outside(out)
        require_unused(out)
        writer = ResultWriter(out, data.classes, form, coco_ids(data))
    evaluation = Evaluation.of(data, survey(data), protocol)
    backend = settings.get("run.backend", "auto")
    work = partial(_evaluate_on_rank, evaluation, run, settings, writer)
    return launch(work, world_size(devices, backend), backend)


def _evaluate_on_rank(
    evaluation: Evaluation, run: Path, settings: Flat, writer: ResultWriter | None, ranks: Ranks
) -> ScoresJson | None:
    found = evaluation.detect(load(run, ranks.device, settings), ranks)
    if found is None or not ranks.leads:
        return None
    data = evaluation.data
    if writer:
        for index, (final, _) in enumerate(found):
            path = data.image_path(index)
            writer.add(data.names[index], path.suffix, final, read_size(path))
        writer.finish()
    return evaluation.report(found) if data.labelled else None
