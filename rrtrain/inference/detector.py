"""A trained model with its test procedure: scales, flips, tiles and soft-NMS."""

from collections.abc import Sequence
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from rrdata import geometry
from rrdata.geometry import Boxes, TileSpan, Warp, soft_nms, tiles
from rrdata.imaging import Canvas, Photo
from rrdata.loading import Flat, updated
from rrdata.sample import checked_image
from rrdata.utils import InputError
from rrtrain.checkpoints import open_checkpoint
from rrtrain.config import Config
from rrtrain.model import STRIDE, RRNet, TileDetections, hard_nms
from rrtrain.runtime import hardware
from rrtrain.scoring import Detections

_MAX_OVERLAP = 512  # an object up to this size is seen whole by the tile that owns its centre
_COARSEST_STRIDE = 32  # tiles start on this grid, so that neighbours compute the cells at their seam alike
_FREE_AT_INFERENCE = ("test.", "proposals.", "run.precision", "run.backend", "recipe.working_scale")


class Detector:
    def __init__(self, model: RRNet, classes: Sequence[str], config: Config, device: torch.device) -> None:
        self.model, self.classes, self.config, self.device = model, tuple(classes), config, device
        self.precision = hardware.choose_precision(config.run.precision, device)
        model.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def predict(self, image: str | PathLike[str] | ArrayLike, min_score: float = 0.0) -> Detections:
        """Detect in an image file, or in (H, W, 3) uint8 RGB pixels.

        Scores go down to the config's `test.min_score`, as scoring wants; pass about 0.3 for display.
        """
        source = Photo(Path(image)) if isinstance(image, str | PathLike) else checked_image(image)
        (found,) = self.predict_stages(Canvas.of(source))
        return found.above(min_score)

    def predict_stages(
        self, canvas: Canvas, with_stage1: bool = False, cap: int | None = None
    ) -> list[Detections]:
        """The final detections, and if asked stage 1's. `cap` replaces the config's limit on their number."""
        test, size = self.config.test, canvas.view.size
        passes, tile_count = [], 1
        for scale, mirror in product(test.scales, (False, True) if test.flip else (False,)):
            scaled = geometry.scaled_size(size, scale * self.config.recipe.scale)
            warp = Warp.resizing(size, scaled).then(Warp(-1.0, 1.0, scaled[0], 0.0) if mirror else Warp())
            parts = tiles(scaled, test.tile, min(test.tile // 2, _MAX_OVERLAP), snug_to=_COARSEST_STRIDE)
            stage1, final, scores, labels = self._one_pass(canvas.moved(warp, scaled), parts)
            passes.append((warp.inverse().boxes(final), warp.inverse().boxes(stage1), scores, labels))
            tile_count = max(tile_count, len(parts))
        final, stage1, scores, labels = map(np.concatenate, zip(*passes, strict=True))

        def finished(boxes: Boxes) -> Detections:
            boxes = geometry.clip(boxes, size).astype(np.float32)
            decayed = soft_nms(boxes, scores * geometry.has_area(boxes), labels, test.min_score)
            order = np.argsort(-decayed, kind="stable")[: cap or test.max_detections * tile_count]
            order = order[decayed[order] > 0]
            return Detections(boxes[order], decayed[order].astype(np.float32), labels[order])

        return [finished(final), *([finished(stage1)] if with_stage1 else [])]

    @torch.inference_mode()
    def _one_pass(self, canvas: Canvas, parts: list[tuple[TileSpan, TileSpan]]) -> list[NDArray[Any]]:
        found = TileDetections._make(
            map(torch.cat, zip(*(self._one_tile(canvas, *part) for part in parts), strict=True))
        )
        settings = self.config.proposals
        if len(parts) > 1 and settings.nms != "soft":
            # An object on a seam has candidate cells on both sides of it.
            keep = hard_nms(
                found.stage1_boxes, found.scores, found.labels * (settings.nms == "class"), settings.nms_iou
            )
            found = TileDetections._make(field[keep] for field in found)
        return [field.cpu().numpy() for field in found]

    def _one_tile(self, canvas: Canvas, columns: TileSpan, rows: TileSpan) -> TileDetections:
        multiple = self.model.dense.backbone.multiple
        width, height = (-(-(span.end - span.start) // multiple) * multiple for span in (columns, rows))
        pixels = canvas.moved(Warp.from_corner(columns.start, rows.start), (width, height)).render()
        image = torch.tensor(pixels).to(self.device)[None].permute(0, 3, 1, 2)
        test = self.config.test
        window = _own_cells(rows), _own_cells(columns)
        try:
            with hardware.autocast(self.device, self.precision):
                found = self.model.detect(image, window, test.peaks_only, test.min_score)
        except (MemoryError, RuntimeError) as error:
            if not hardware.is_out_of_memory(error):
                raise
            smaller = max(max(width, height) // 256 * 128, 256)
            raise InputError(
                f"out of memory on a {width}x{height} pass; use --set test.tile={smaller}"
            ) from error
        corner = found.boxes.new_tensor([columns.start, rows.start] * 2)
        return found._replace(stage1_boxes=found.stage1_boxes + corner, boxes=found.boxes + corner)


def load(
    run: str | PathLike[str], device: str | torch.device | None = None, settings: Flat | None = None
) -> Detector:
    """Open a run folder (its best checkpoint), one of our checkpoints, or an original RRNet checkpoint.

    Args:
        device: by default the GPU, if there is one.
        settings: changes to the test procedure, such as `{"test.flip": True}`.
    """
    for key in settings or {}:
        if not key.startswith(_FREE_AT_INFERENCE):
            raise InputError(
                f"{key} cannot change after training; these can: {', '.join(_FREE_AT_INFERENCE)}"
            )
    checkpoint = open_checkpoint(Path(run).expanduser())
    config = updated(checkpoint.config, settings or {})
    if config.recipe.working_scale == "auto":
        raise InputError("the working scale is fitted only in training; give a number, or leave it as it is")
    model = checkpoint._replace(config=config).model()
    return Detector(model, checkpoint.classes, config, torch.device(device or hardware.default_device()))


def _own_cells(span: TileSpan) -> slice:
    return slice((span.own_start - span.start) // STRIDE, -(-(span.own_end - span.start) // STRIDE))
