"""A trained model with its test procedure: scales, flips, tiles and soft-NMS."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from rrdata import geometry
from rrdata.geometry import Pixels, Size, Warp, Window, tiles
from rrdata.imaging import Canvas, Photo, to_rgb
from rrdata.loading import Flat, updated
from rrdata.tools import read_ahead
from rrdata.utils import InputError
from rrtrain.checkpoints import open_checkpoint
from rrtrain.config import Config
from rrtrain.model import Candidates, RRNet, final_detections, folded, hard_nms
from rrtrain.runtime import hardware
from rrtrain.scoring import Detections

ImageLike = str | PathLike[str] | ArrayLike | Image.Image

_MAX_OVERLAP = 512  # an object up to this size is seen whole by the tile that owns its centre
_COARSEST_STRIDE = 32  # tiles start on this grid, so that neighbours compute the cells at their seam alike
_GPU_BATCH = 16
_FREE_AT_INFERENCE = ("test.", "proposals.", "run.precision", "run.backend", "recipe.working_scale")


class _Tile(NamedTuple):
    """One input of the network."""

    pixels: Tensor  # (H, W, 3) uint8
    window: Window  # the part that it answers for
    to_image: Warp
    image_size: Size
    counts: list[int]  # how many tiles its image has in each pass, which is one scale and flip


class Detector:
    """A network with its test procedure. `load` makes one from a checkpoint.

    Args:
        model: the trained network.
        classes: the names that its labels stand for.
        config: its settings, of which `test` gives the procedure.
        device: where it runs.
    """

    def __init__(self, model: RRNet, classes: Sequence[str], config: Config, device: torch.device) -> None:
        self.model, self.classes, self.config, self.device = model, tuple(classes), config, device
        self.precision = hardware.choose_precision(config.run.precision, device)
        model.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._network = folded(model)
        if device.type == "cpu":
            hardware.keep_freed_memory()

    def predict(self, image: ImageLike, min_score: float = 0.0) -> Detections:
        """Detect in one image.

        Args:
            image: a file, a PIL image, or an array that is (H, W, 3) RGB or (H, W) grey. Pixels that are not
                8-bit are stretched just as a file's are.
            min_score: the lowest confidence to return. By default scores go down to the config's
                `test.min_score`, as scoring wants; about 0.3 suits display.
        """
        (found,) = self.predict_many([image], min_score)
        return found

    def predict_many(
        self, images: Iterable[ImageLike], min_score: float = 0.0, batch: int | None = None
    ) -> Iterator[Detections]:
        """Each image's detections, in order. Another thread reads the next images while the network runs.

        Args:
            images: any number, each as `predict` takes it.
            min_score: as for `predict`.
            batch: how many images, or tiles of large ones, are taken at once: by default 16 on a GPU and 1
                on a CPU. Those of one size run together, up to the pixels of one full `test.tile`.
        """
        return (found.above(min_score) for found, *_ in self.predict_many_stages(images, batch=batch))

    def predict_many_stages(
        self,
        images: Iterable[ImageLike],
        with_stage1: bool = False,
        cap: int | None = None,
        batch: int | None = None,
    ) -> Iterator[list[Detections]]:
        """For each image in turn, a list that starts with its final detections.

        Args:
            images: as for `predict_many`.
            with_stage1: whether the first stage's detections follow.
            cap: the most detections in an image, in place of `test.max_detections` for each tile.
            batch: as for `predict_many`.
        """
        if batch is None:
            batch = 1 if self.device.type == "cpu" else _GPU_BATCH
        if batch < 1 or isinstance(images, str):
            raise InputError(
                "predict_many takes a list or other iterable of images, and a batch of 1 or more"
            )
        inputs = read_ahead(chain.from_iterable(map(self._tiles, images)), batch)
        batches = iter(lambda: list(islice(inputs, batch)), [])
        outputs = chain.from_iterable(zip(some, self._detect(some), strict=True) for some in batches)
        for first in outputs:
            tile, parts = first[0], chain([first], outputs)
            passes = [self._join_tiles([part for _, part in islice(parts, count)]) for count in tile.counts]
            found = Candidates._make(map(torch.cat, zip(*passes, strict=True)))
            size, test = torch.tensor(tile.image_size), self.config.test
            most = cap or test.max_detections * max(tile.counts)
            stages = [
                final_detections(boxes, scores, found.labels, size, torch.tensor(test.min_score), most)
                for boxes, scores in [(found.boxes, found.scores), found[:2]][: 1 + with_stage1]
            ]
            yield [Detections._make(field.numpy() for field in stage) for stage in stages]

    def _tiles(self, image: ImageLike) -> Iterator[_Tile]:
        canvas, test = Canvas.of(_pixels(image)), self.config.test
        size, multiple = canvas.view.size, self.model.dense.backbone.multiple
        passes = []
        for scale, mirror in product(test.scales, (False, True) if test.flip else (False,)):
            scaled = geometry.scaled_size(size, scale * self.config.recipe.scale)
            warp = Warp.resizing(size, scaled).then(Warp(-1.0, 1.0, scaled[0], 0.0) if mirror else Warp())
            parts = tiles(scaled, test.tile, min(test.tile // 2, _MAX_OVERLAP), snug_to=_COARSEST_STRIDE)
            passes.append((warp, scaled, parts))
        counts = [len(parts) for *_, parts in passes]
        for warp, scaled, parts in passes:
            for across, down in parts:
                width, height = (
                    -(-(span.end - span.start) // multiple) * multiple for span in (across, down)
                )
                left, top = across.start, down.start
                shift = Warp.from_corner(left, top)
                pixels = torch.tensor(canvas.moved(warp, scaled).moved(shift, (width, height)).render())
                own = across.own_start - left, down.own_start - top, across.own_end - left, down.own_end - top
                yield _Tile(pixels, own, warp.then(shift).inverse(), size, counts)

    def _detect(self, inputs: list[_Tile]) -> list[Candidates]:
        """Padding would change what is found near an edge, so only tiles of one shape share a batch."""
        found: dict[int, Candidates] = {}
        for shape in {tile.pixels.shape for tile in inputs}:
            alike = (index for index, tile in enumerate(inputs) if tile.pixels.shape == shape)
            while indices := list(islice(alike, max(self.config.test.tile**2 // (shape[0] * shape[1]), 1))):
                fields = self._run_network([inputs[index] for index in indices])
                for index, *row in zip(indices, *fields, strict=True):
                    kept = Candidates._make(field[row[1] > 0] for field in row)
                    moved = (
                        inputs[index].to_image.boxes(one.numpy()) for one in (kept.stage1_boxes, kept.boxes)
                    )
                    stage1, final = (torch.from_numpy(boxes.astype(np.float32)) for boxes in moved)
                    found[index] = kept._replace(stage1_boxes=stage1, boxes=final)
        return [found[index] for index in range(len(inputs))]

    @torch.inference_mode()
    def _run_network(self, inputs: list[_Tile]) -> list[Tensor]:
        test = self.config.test
        try:
            images = torch.stack([tile.pixels for tile in inputs]).to(self.device).permute(0, 3, 1, 2)
            windows = torch.tensor([tile.window for tile in inputs], device=self.device)
            with hardware.autocast(self.device, self.precision):
                found = self._network.detect(images, windows, test.peaks_only, test.min_score)
            return [field.cpu() for field in found]
        except (MemoryError, RuntimeError) as error:
            if not hardware.is_out_of_memory(error):
                raise
            height, width, _ = inputs[0].pixels.shape
            smaller = max(max(width, height) // 256 * 128, 256)
            raise InputError(
                f"out of memory on a {width}x{height} pass; use --set test.tile={smaller}"
            ) from error

    def _join_tiles(self, parts: list[Candidates]) -> Candidates:
        found, settings = Candidates._make(map(torch.cat, zip(*parts, strict=True))), self.config.proposals
        if len(parts) == 1 or settings.nms == "soft":
            return found
        # An object on a seam has candidate cells on both sides of it.
        groups = found.labels * (settings.nms == "class")
        keep = hard_nms(found.stage1_boxes, found.stage1_scores, groups, settings.nms_iou)
        return Candidates._make(field[keep] for field in found)


def load(
    run: str | PathLike[str], device: str | torch.device | None = None, settings: Flat | None = None
) -> Detector:
    """Open a trained detector.

    Args:
        run: a run folder (its best checkpoint), one of our checkpoints, or an original RRNet checkpoint.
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


def _pixels(image: ImageLike) -> Pixels:
    return Photo(Path(image)).read_all() if isinstance(image, str | PathLike) else to_rgb(image)
