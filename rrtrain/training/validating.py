"""Scoring a run's weights on its val split, and the report on the best of them."""

from typing import Any

import torch

from rrtrain.checkpoints import BEST, Checkpoint
from rrtrain.inference import Detector, Evaluation
from rrtrain.model import RRNet
from rrtrain.runtime import Ranks, signals
from rrtrain.scoring import Detections
from rrtrain.training.job import Job


class Validator:
    """The ranks share the detecting, so all must make each call. The leader scores and writes."""

    def __init__(self, job: Job, evaluation: Evaluation, ranks: Ranks, stop: signals.StopRequest) -> None:
        self._job, self._evaluation, self._ranks, self._stop = job, evaluation, ranks, stop
        self._best_found: list[list[Detections]] | None = None

    def score(self, model: RRNet, step: int, replace: bool = False) -> dict[str, Any] | None:
        """The scores of the weights from `step`: empty on the later ranks, and None if a signal came.

        They become best.pt if they beat it, or with `replace`.
        """
        job, found = self._job, self._detect(model)
        if found is None or not self._ranks.leads:
            return None if found is None else {}
        scores = self._evaluation.report(found)
        checkpoint = Checkpoint(job.config, job.train.classes, step, model.state_dict())
        if job.folder.record_validation(checkpoint, scores, replace):
            self._best_found = found
        return scores

    def write_report(self) -> None:
        """The page of best.pt's mistakes, with the run's curves."""
        folder, found = self._job.folder, self._best_found
        # The best weights may be from before the run was resumed.
        if self._ranks.any(self._ranks.leads and found is None and (folder.path / BEST).is_file()):
            found = self._detect(folder.best().model())
        if found is not None and self._ranks.leads and (best := folder.scores()):
            from rrtrain.scoring import write_report  # it loads matplotlib

            title = f"{folder.path.resolve().name}, step {best['step']}"
            write_report(folder.report, self._evaluation.matches(found), title, history=folder.records())

    def _detect(self, model: RRNet) -> list[list[Detections]] | None:
        torch.backends.cudnn.benchmark = False  # photos come in many sizes
        detector = Detector(model, self._job.train.classes, self._job.config, self._ranks.device)
        return self._evaluation.detect(detector, self._ranks, stopped=lambda: self._stop.made)
