# mypy: ignore-errors
"""The steps of prediction that OpenCV, NumPy and torchvision do, written with ONNX's operators.

ONNX Script compiles these functions from their source, so they keep to its subset of Python.
"""

import onnx
from onnxscript import FLOAT, INT64, UINT8, script
from onnxscript import opset18 as op

from rrdata.geometry import SOFT_NMS_SIGMA
from rrdata.imaging import MEAN_COLOUR

OPSET = op.version
_COLOUR = list(MEAN_COLOUR)


def preparation(scale: float, multiple: int) -> onnx.ModelProto:
    """From "image" to the network's input, as a canvas renders it, with its scaled and original sizes.

    Args:
        scale: what both sides are multiplied by.
        multiple: what they are then padded to a multiple of.
    """
    factor = onnx.helper.make_tensor("factor", onnx.TensorProto.DOUBLE, [], [scale])
    resize = _shrink if scale < 1 else _enlarge

    @script(default_opset=op)
    def prepare(image: UINT8["height", "width", 3]) -> tuple[FLOAT[1, 3, None, None], INT64[2], INT64[2]]:  # noqa: F821, UP037
        size = op.Shape(image, end=2)
        exact = op.Cast(size, to=onnx.TensorProto.DOUBLE) * op.Constant(value=factor)
        scaled = op.Max(op.CastLike(op.Round(exact), size), 1)
        planes = op.Unsqueeze(op.Cast(op.Transpose(image, perm=[2, 0, 1]), to=onnx.TensorProto.FLOAT), [0])
        colour = op.CastLike(op.Reshape(op.Constant(value_ints=_COLOUR), [3, 1, 1]), planes)
        margins = op.Concat([0, 0], op.Mod(-scaled, multiple), axis=0)
        pixels = op.Pad(op.Round(resize(planes, scaled)) - colour, margins, None, [2, 3]) + colour
        return pixels, scaled, size

    return prepare.to_model_proto()


@script(default_opset=op)
def _enlarge(planes, size):
    return op.Resize(planes, None, None, op.Concat([1, 3], size, axis=0), mode="linear")


@script(default_opset=op)
def _shrink_rows(planes, rows):
    """A new row's sum is the difference of the running sums at its two edges."""
    sums = op.CumSum(op.Pad(planes, [1, 0], None, [2]), 2)
    shape = op.Concat([1, 3], rows + 1, op.Shape(planes, start=3), axis=0)
    edges = op.Resize(sums, None, None, shape, mode="linear", coordinate_transformation_mode="align_corners")
    share = op.CastLike(rows, planes) / op.CastLike(op.Shape(planes, start=2, end=3), planes)
    return (edges[:, :, 1:] - edges[:, :, :-1]) * share


@script(default_opset=op)
def _shrink(planes, size):
    """OpenCV's area filter, which ONNX lacks."""
    lower = op.Transpose(_shrink_rows(planes, size[0:1]), perm=[0, 1, 3, 2])
    return op.Transpose(_shrink_rows(lower, size[1:2]), perm=[0, 1, 3, 2])


def stable_sort(values, stable=True, dim=-1, descending=False):
    """torch's, which the exporter lacks. TopK keeps equal values in their order."""
    count = op.Gather(op.Shape(values), op.Constant(value_ints=[dim]))
    ordered, order = op.TopK(
        op.Cast(values, to=onnx.TensorProto.FLOAT), count, axis=dim, largest=int(descending)
    )
    return op.CastLike(ordered, values), order


def hard_nms(boxes, scores, iou):
    """torchvision's `nms`. ONNX's takes no doubles."""
    boxes, scores = (op.Cast(values, to=onnx.TensorProto.FLOAT) for values in (boxes, scores))
    most, iou = op.Shape(scores), op.Constant(value_floats=[iou])
    kept = op.NonMaxSuppression(op.Unsqueeze(boxes, [0]), op.Unsqueeze(scores, [0, 1]), most, iou)
    return op.Gather(kept, op.Constant(value_int=2), axis=1)


@script(default_opset=op)
def soft_nms(boxes: FLOAT, scores: FLOAT, groups: INT64, min_score: FLOAT) -> FLOAT:
    """`rrdata.geometry.soft_nms`, round by round."""
    scores = op.Where(scores >= min_score, scores, 0.0)
    rows = op.NonZero(scores)[0]
    left, top, right, bottom = op.Split(op.Transpose(op.Gather(boxes, rows)), num_outputs=4)
    reaches = (left < op.Transpose(right)) & (top < op.Transpose(bottom))
    group = op.Gather(groups, rows)
    alike = op.Equal(group, op.Unsqueeze(group, [1]))
    pairs = op.Gather(rows, op.NonZero(reaches & op.Transpose(reaches) & alike))
    pairs = op.Compress(pairs, pairs[0] < pairs[1], axis=1)

    starts, ends = op.Split(op.Gather(boxes, pairs), axis=2, num_outputs=2)
    shared = op.ReduceProd(op.Min(ends[0], ends[1]) - op.Max(starts[0], starts[1]), [1], keepdims=0)
    areas = op.ReduceProd(ends - starts, [2], keepdims=0)
    ious = shared / op.Max(areas[0] + areas[1] - shared, 1e-12)
    decay = op.Exp(-ious * ious / SOFT_NMS_SIGMA)

    any_left = op.Size(decay) > 0
    while any_left:
        rivals = op.Gather(scores, pairs)
        winners = op.Where(rivals[0] >= rivals[1], pairs[0], pairs[1])
        losers = pairs[0] + pairs[1] - winners
        undecided = op.ScatterElements(scores < 0.0, losers, losers >= 0)
        factors = op.Where(op.Gather(undecided, winners), 1.0, decay)
        scores = op.ScatterElements(scores, losers, factors, reduction="mul")
        scores = op.Where(scores >= min_score, scores, 0.0)
        open_ends = op.Gather(undecided & (scores > 0.0), pairs)
        live = open_ends[0] & open_ends[1]
        pairs = op.Compress(pairs, live, axis=1)
        decay = op.Compress(decay, live, axis=0)
        any_left = op.Size(decay) > 0
    return scores
