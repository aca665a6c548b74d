"""The single-scale detector as one ONNX graph, from an image's pixels to its final detections."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from rrdata.geometry import scaled_size
from rrdata.loading import Flat, flatten, updated
from rrdata.utils import InputError, write_atomically
from rrtrain.inference.detector import Detector, load
from rrtrain.model import final_detections, folded
from rrtrain.scoring import Detections

try:
    import onnx
    import onnx.inliner
    import onnxruntime

    from rrtrain.inference import onnx_steps
except ModuleNotFoundError as error:
    raise InputError(f"export needs {error.name}: pip install 'rrnet-toolkit[onnx]'") from error

OLDEST_TORCH = "2.11"  # the oldest on which a resize to a size that varies is known to export
_PREPARED, _MIN_SCORE = ["pixels", "scaled", "size"], "min_score"
_CHECKED_SIZES = ((400, 256), (203, 331))  # after scaling
_ANY_SCORE = 1e-6
_MAX_BYTES = 2_000_000_000  # of one ONNX file


class _Graph(nn.Module):
    """What follows `onnx_steps.preparation`, whose sizes are a height and a width."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.network, self.test = folded(detector.model), detector.config.test

    def forward(self, pixels: Tensor, scaled: Tensor, size: Tensor, min_score: Tensor) -> tuple[Tensor, ...]:
        scaled, size = scaled.flip(0), size.flip(0)
        window = torch.cat([torch.zeros_like(scaled), scaled])
        _, _, boxes, scores, labels = self.network.detect(
            pixels.byte(), window[None], self.test.peaks_only, min_score
        )
        boxes = boxes[0] * (size / scaled).repeat(2)
        return final_detections(boxes, scores[0], labels[0], size, min_score, self.test.max_detections)


def export_onnx(run: Path, path: Path, settings: Flat | None = None) -> str:
    """Write a detector as an ONNX file, once it is seen to find what the checkpoint finds. Return a summary.

    Args:
        run: as for `load`.
        path: the file to write, which must not exist.
        settings: as for `load`. Of a run that tests at several scales, or with flips, the graph takes the
            first scale and no flip, and the summary says so.
    """
    if path.suffix.lower() != ".onnx" or os.path.lexists(path):
        raise InputError(f"{path} must be a new file whose name ends in .onnx")
    if torch.__version__ < OLDEST_TORCH:  # torch's version compares as a version, and not as text
        raise InputError(
            f"export needs torch {OLDEST_TORCH} or later. It needs no GPU, so any machine will do"
        )
    settings = dict(settings or {})
    loaded = load(run, "cpu", settings)
    test = loaded.config.test
    fixed = {"test.scales": test.scales[:1], "test.flip": False, "test.tile": 8192, "run.precision": "fp32"}
    config = updated(loaded.config, fixed)
    given, used = flatten(loaded.config.model_dump()), flatten(config.model_dump())
    if refused := [
        key for key in fixed if key in settings and (given[key] != used[key] or key == "test.tile")
    ]:
        raise InputError(f"the graph is one fp32 pass over the whole image, so it cannot follow {refused[0]}")
    if sum(tensor.nbytes for tensor in loaded.model.state_dict().values()) > _MAX_BYTES:
        raise InputError("the network is over 2 GB, which is more than an ONNX file can hold")

    scale = test.scales[0] * config.recipe.scale
    model = _build(loaded, scale)
    threshold = model.graph.initializer.add()
    # A detector may rightly find nothing in the made-up pictures, so its faintest guesses are compared too.
    for min_score in (_ANY_SCORE, test.min_score):
        threshold.CopyFrom(onnx.numpy_helper.from_array(np.array(min_score, np.float32), _MIN_SCORE))
        content = model.SerializeToString()
        reference = updated(config, {"test.min_score": min_score})
        _require_same(content, Detector(loaded.model, loaded.classes, reference, loaded.device), scale)
    write_atomically(path, content)
    summary = f"Wrote {path}, which scales images by {scale:g} and agrees with the checkpoint."
    is_partial = test.flip or len(test.scales) > 1
    return f"{summary} It leaves out the run's other scales and flips." if is_partial else summary


def _build(detector: Detector, scale: float) -> onnx.ModelProto:
    """The graph, which lacks only a value for its lowest score."""
    multiple, any_length = detector.model.dense.backbone.multiple, torch.export.Dim.DYNAMIC
    # The hourglass mends odd sizes at each level, and only an example that is odd at all of them traces that.
    size = torch.tensor([-(-length // multiple) * multiple for length in (257, 385)])
    with _quiet():
        program = torch.onnx.export(
            _Graph(detector).eval(),
            (torch.zeros(1, 3, *size.tolist()), size, size.clone(), torch.tensor(_ANY_SCORE)),
            input_names=[*_PREPARED, _MIN_SCORE],
            output_names=Detections._fields,
            opset_version=onnx_steps.OPSET,
            dynamo=True,
            dynamic_shapes=({2: any_length, 3: any_length}, None, None, None),
            custom_translation_table={
                torch.ops.aten.sort.stable: onnx_steps.stable_sort,
                torch.ops.torchvision.nms.default: onnx_steps.hard_nms,
                torch.ops.rrtrain.soft_nms.default: onnx_steps.soft_nms,
            },
            verbose=False,
        )
    assert program is not None
    network = program.model_proto
    first = onnx.inliner.inline_local_functions(onnx_steps.preparation(scale, multiple))
    first = onnx.compose.add_prefix(first, "prepare/", rename_inputs=False)
    first.ir_version = network.ir_version
    links = [(output.name, name) for output, name in zip(first.graph.output, _PREPARED, strict=True)]
    model = onnx.compose.merge_models(
        first, network, links, name="RRNet", doc_string="RRNet", producer_name="rrtrain"
    )
    del model.graph.input[1:]
    onnx.helper.set_model_props(model, {"classes": json.dumps(detector.classes)})
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's remarks are about its own workings; `_require_same` judges the result."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _require_same(content: bytes, detector: Detector, scale: float) -> None:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    blotches = Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8))
    for size in _CHECKED_SIZES:
        image = np.asarray(blotches.resize(scaled_size(size, 1 / scale)))
        ours, theirs = detector.predict(image), Detections(*session.run(None, {"image": image}))
        if not (_are_among(ours, theirs) and _are_among(theirs, ours)):
            raise InputError(
                f"the exported {detector.config.model.backbone} does not find what the checkpoint finds in a "
                f"{image.shape[1]}x{image.shape[0]} image, so nothing was written"
            )


def _are_among(wanted: Detections, found: Detections) -> bool:
    """Nearly all of the best 100. Rounding may tip a few over a threshold, or change which of two is kept."""
    boxes, scores, labels = (field[:100, None] for field in wanted)
    slack = 1 + 0.02 * (boxes[..., 2:] - boxes[..., :2]).max(axis=2)
    near = np.abs(boxes - found.boxes).max(axis=2) <= slack
    same = near & np.isclose(scores, found.scores, rtol=0.05, atol=0) & (labels == found.labels)
    return bool((~same.any(axis=1)).sum() <= 1 + len(same) // 10)
