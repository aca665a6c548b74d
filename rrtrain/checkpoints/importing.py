"""Weights from elsewhere: the original RRNet's checkpoints, and CenterNet's COCO Hourglass."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rrdata.imaging import IMAGENET_MEAN, IMAGENET_STD
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import FileError
from rrtrain.checkpoints.checkpoint import (
    Checkpoint,
    Weights,
    find_checkpoint,
    from_content,
    is_ours,
    read_tensors,
)
from rrtrain.config import resolve
from rrtrain.model import RRNet

_CENTERNET_MEAN, _CENTERNET_STD = (0.408, 0.447, 0.470), (0.289, 0.274, 0.278)  # of BGR

# Applied in order. Where the two projects differ, RRNet's name comes first.
_RENAMES = {
    r"^(backbone\.)?pre_layer\.([01])\.": r"dense.backbone.stem.\2.",
    r"^pre\.0\.": "dense.backbone.stem.",
    r"^((backbone\.)?pre_layer\.3|pre\.1)\.": "dense.backbone.stem_block.",
    r"^((backbone\.)?hgs|kps)\.": "dense.backbone.levels.",
    r"^((backbone\.)?convs|cnvs)\.": "dense.backbone.outputs.",
    r"^((backbone\.)?inter_|inters_)\.": "dense.backbone.from_input.",
    r"^((backbone\.)?conv_|cnvs_)\.": "dense.backbone.from_output.",
    r"^((backbone\.)?residual|inters)\.": "dense.backbone.bridges.",
    r"^hm\.(detect_layer\.)?(\d+)\.0\.conv\.": r"dense.heads.\2.heatmap_hidden.",
    r"^hm\.detect_layer\.(\d+)\.1\.": r"dense.heads.\1.heatmap.",
    r"^wh\.(detect_conv_layer\.)?(\d+)\.0\.conv\.": r"dense.heads.\2.size_hidden.",
    r"^wh\.detect_W_layer\.(\d+)\.0\.conv\.": r"dense.heads.\1.width.",
    r"^wh\.detect_H_layer\.(\d+)\.0\.conv\.": r"dense.heads.\1.height.",
    r"^(offset_reg\.detect_layer|reg)\.(\d+)\.0\.conv\.": r"offsets.\2.hidden.",
    r"^(offset_reg\.detect_layer|reg)\.(\d+)\.1\.": r"offsets.\2.offset.",
    r"^head_detector\.top_layer\.(conv|bn)(\d)\.": lambda m: f"refine.bottleneck.{int(m[2]) - 1}.{m[1]}.",
    r"^head_detector\.regressor\.": "refine.deltas.",
    r"\.up1(?=\.)": ".across",
    r"\.low1(?=\.)": ".down",
    r"\.low2(?=\.)": ".inner",
    r"\.low3(?=\.)": ".up",
    r"\.(conv|bn)1\.": r".first.\1.",
    r"\.(conv|bn)2\.": r".second.\1.",
    r"\.skip(_connection)?\.": ".shortcut.",
    r"\.conv\.": ".0.",
    r"\.bn\.": ".1.",
}


def open_checkpoint(run: Path) -> Checkpoint:
    """The whole detector at `run`: one of our run folders or checkpoints, or an original RRNet's."""
    path = find_checkpoint(run)
    content = read_tensors(path)
    if is_ours(content):
        return from_content(content, path)
    weights = translate(content)
    heatmaps = [tensor for key, tensor in weights.items() if key.endswith(".heatmap.bias")]
    if not heatmaps or "refine.deltas.weight" not in weights:
        cause = "neither an rrtrain nor an RRNet checkpoint; a backbone's weights go to `rrtrain run --init`"
        raise FileError(path, None, cause)
    config = resolve({"model.stacks": len(heatmaps)}, "paper")
    return Checkpoint(config, _original_classes(len(heatmaps[0])), 0, weights)


def initialise(model: RRNet, classes: Sequence[str], source: Path, backbone: str) -> str:
    """Load every tensor of a file that fits the model, and say how many did.

    Args:
        model: the network to load into.
        classes: its class names. The rows of each class are matched by name.
        source: one of our runs or checkpoints, an original RRNet's, or CenterNet's Hourglass.
        backbone: the model's `model.backbone` setting.
    """
    path = find_checkpoint(source)
    content = read_tensors(path)
    theirs = from_content(content, path) if is_ours(content) else None
    # Related backbones share a few tensors, and the rest would start from nothing.
    if theirs and theirs.config.model.backbone.partition(".")[0] != backbone.partition(".")[0]:
        raise FileError(
            path, None, f"has another backbone; use --set model.backbone={theirs.config.model.backbone}"
        )
    weights, own = dict(theirs.weights) if theirs else translate(content), model.state_dict()
    for key in [key for key in weights if re.search(r"\.(heatmap|quality)\.", key) and key in own]:
        names = theirs.classes if theirs else _original_classes(len(weights[key]))
        rows, weights[key] = weights[key], own[key].clone()
        shared = [name for name in classes if name in names]
        if not shared or rows.shape[1:] != own[key].shape[1:]:
            del weights[key]
            continue
        weights[key][[classes.index(name) for name in shared]] = rows[[names.index(name) for name in shared]]
    fitting = {
        key: tensor for key, tensor in weights.items() if key in own and tensor.shape == own[key].shape
    }
    # A stray bias or counter of the same shape is not a match.
    if not any(key.startswith("dense.backbone.") and tensor.ndim > 1 for key, tensor in fitting.items()):
        raise FileError(
            path, None, "none of its tensors matches the backbone; an Hourglass needs --preset paper"
        )
    model.load_state_dict(fitting, strict=False)
    return f"loaded {len(fitting)} of the model's {len(own)} tensors from {path}"


def translate(content: dict[str, Any]) -> Weights:
    """A foreign checkpoint's tensors under our names. Keys that we do not know come out matching nothing."""
    tensors = content.get("state_dict", content)
    foreign = {
        str(key).removeprefix("module."): value for key, value in tensors.items() if isinstance(value, Tensor)
    }
    weights = {}
    for key, tensor in foreign.items():
        for pattern, replacement in _RENAMES.items():
            key = re.sub(pattern, replacement, key)  # type: ignore[call-overload]
        is_linear_here = key.startswith("offsets.") and tensor.ndim == 4
        weights[key] = tensor.permute(0, 2, 3, 1).flatten(1) if is_linear_here else tensor
    if "pre.0.conv.weight" in foreign and "pre.0.bn.running_mean" in foreign:
        _fold_centernet_input(weights)
    return weights


def _fold_centernet_input(weights: Weights) -> None:
    """Make a stem that expects BGR with CenterNet's statistics take RGB with ImageNet's."""
    their_mean, their_std = torch.tensor([_CENTERNET_MEAN, _CENTERNET_STD]).flip(1).view(2, 1, 3, 1, 1)
    mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD]).view(2, 1, 3, 1, 1)
    kernel = weights["dense.backbone.stem.0.weight"].flip(1)
    # Their input is ours * std / their_std + a constant, and the norm's mean takes up the constant.
    constant = (kernel * (mean - their_mean) / their_std).sum(dim=(1, 2, 3))
    weights["dense.backbone.stem.0.weight"] = kernel * std / their_std
    weights["dense.backbone.stem.1.running_mean"] = weights["dense.backbone.stem.1.running_mean"] - constant


def _original_classes(count: int) -> tuple[str, ...]:
    return VISDRONE_CLASSES if count == len(VISDRONE_CLASSES) else tuple(map(str, range(count)))
