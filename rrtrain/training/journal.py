"""What a run tells its user: the progress bar, metrics.jsonl and TensorBoard. Only rank 0 keeps one."""

import json
import sys
import time
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from rrdata.imaging import class_colours, draw_boxes
from rrdata.utils import write_atomically
from rrtrain.model import STRIDE, deltas
from rrtrain.scoring import METRICS
from rrtrain.training.folder import RunFolder
from rrtrain.training.learner import StepResult

_VERSION = 1  # of metrics.jsonl
_SHOWN_SCORE = 0.2
_WARM_STEPS, _TIMED_STEPS = 2, 10  # the first steps compile and tune, so they say little about the rest
_PLAIN_LINE_SECONDS = 30


class Journal:
    def __init__(self, folder: RunFolder, start: int, steps: int) -> None:
        self._start, self._steps = start, steps
        self._metrics = folder.metrics
        # Steps after the checkpoint are about to be taken again.
        kept = (record for record in folder.records() if record["step"] <= start)
        write_atomically(self._metrics, "".join(f"{json.dumps(record)}\n" for record in kept))
        self._board = SummaryWriter(str(folder.path / "tensorboard"), purge_step=start + 1)
        self._bar = tqdm(
            total=steps, initial=start, unit="step", smoothing=0.05, dynamic_ncols=True, disable=None
        )
        self._warm_at = self._printed_at = time.monotonic()
        self._append(start, {"event": "start", "version": _VERSION})

    def note(self, step: int, text: str, show: bool = True) -> None:
        if show:
            tqdm.write(text, file=sys.stderr)
        self._append(step, {"event": "note", "text": text})

    def advance(self, step: int) -> None:
        self._bar.update()
        if step == self._start + _WARM_STEPS:
            self._warm_at = time.monotonic()
        elif step == self._start + _WARM_STEPS + _TIMED_STEPS:
            left = timedelta(
                seconds=round((time.monotonic() - self._warm_at) / _TIMED_STEPS * (self._steps - step))
            )
            self.note(
                step, f"expected to finish at {datetime.now() + left:%a %H:%M}, in {left}, plus validation"
            )

    def losses(self, step: int, values: dict[str, float]) -> None:
        self._scalars(step, "train", values)
        self._bar.set_postfix(loss=f"{values['loss']:.3f}", refresh=False)
        if self._bar.disable and time.monotonic() > self._printed_at + _PLAIN_LINE_SECONDS:
            self._printed_at = time.monotonic()
            tqdm.write(f"step {step} of {self._steps}: loss {values['loss']:.3f}", file=sys.stderr)

    def validation(self, step: int, report: dict[str, Any]) -> None:
        self._scalars(
            step,
            "val",
            {metric: report[metric] for metric in METRICS} | {"stage1_AP": report["stage1"]["AP"]},
        )
        figures = f"AP {report['AP']:.2f}, AP50 {report['AP50']:.2f} ({report['protocol']} protocol)"
        tqdm.write(f"step {step}: {figures}", file=sys.stderr)

    def pictures(self, step: int, result: StepResult) -> None:
        batch, proposals = result.batch, result.outputs.proposals
        image = np.ascontiguousarray(batch.images[0].permute(1, 2, 0).cpu().numpy())
        stage1 = proposals.boxes[0] * STRIDE
        shown = proposals.valid[0] & (proposals.scores[0] > _SHOWN_SCORE)

        def add(title: str, boxes: Tensor, labels: Tensor, rows: Tensor) -> None:
            colours = class_colours(labels[rows].cpu().numpy())
            drawn = draw_boxes(image, boxes[rows].nan_to_num().clamp(-1e4, 1e4).cpu().numpy(), colours)
            self._board.add_image(title, drawn, step, dataformats="HWC")

        add("stage1", stage1, proposals.labels[0], shown)
        add("stage2", deltas.decode(stage1, result.outputs.deltas[0].detach()), proposals.labels[0], shown)
        add("truth", batch.boxes[0], batch.labels[0], batch.valid[0])

    def close(self) -> None:
        self._bar.close()
        self._board.close()

    def _scalars(self, step: int, event: str, values: dict[str, float]) -> None:
        self._append(step, {"event": event, **values})
        for name, value in values.items():
            self._board.add_scalar(f"{event}/{name}", value, step)

    def _append(self, step: int, record: dict[str, Any]) -> None:
        with self._metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"step": step, **record}) + "\n")
