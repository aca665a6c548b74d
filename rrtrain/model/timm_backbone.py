"""Any timm feature backbone, with a top-down neck that ends at stride 4."""

from typing import Any

import timm
import torch
from timm.models import is_model_in_modules
from torch import Tensor, nn
from torch.nn import functional

from rrdata.transforms import Normalize
from rrdata.utils import InputError, did_you_mean
from rrtrain.config import ModelSettings
from rrtrain.model.layers import STRIDE, Backbone, conv_bn

# Transformers take one input size unless told otherwise.
_ANY_SIZE = {
    ("vision_transformer", "deit", "eva"): {"dynamic_img_size": True},
    ("swin_transformer", "swin_transformer_v2"): {"strict_img_size": False},
}


class TimmBackbone(Backbone):
    multiple = 32

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.body = _feature_body(settings)
        self.channels = width = settings.width
        self.channels_come_last = getattr(self.body, "output_fmt", None) == "NHWC"
        statistics = self.body.pretrained_cfg
        self.normalize = Normalize(tuple(statistics["mean"]), tuple(statistics["std"]))
        self.laterals = nn.ModuleList(
            conv_bn(inputs, width, 1, relu=False) for inputs in self.body.feature_info.channels()
        )
        self.merges = nn.ModuleList(conv_bn(width, width, 3) for _ in self.laterals)
        self._probe(settings.backbone)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.body(images)
        merged = None
        for level in reversed(range(len(maps))):
            x = self.laterals[level](
                maps[level].permute(0, 3, 1, 2) if self.channels_come_last else maps[level]
            )
            if level == 0:
                x = _resized(x, (images.shape[2] // STRIDE, images.shape[3] // STRIDE))
            merged = self.merges[level](x if merged is None else x + _resized(merged, x.shape[2:]))
        return [merged] if merged is not None else []

    def _probe(self, name: str) -> None:
        """Try an input, and freeze what it does not reach: DDP would wait for those gradients."""
        self.eval()
        try:
            with torch.enable_grad():
                self(torch.zeros(1, 3, 96, 160))[0].sum().backward()
        except (AssertionError, RuntimeError, ValueError) as error:
            raise InputError(f"the backbone {name} does not take images of any size ({error})") from error
        for parameter in self.parameters():
            parameter.requires_grad_(parameter.grad is not None)
        self.zero_grad()
        self.train()


def _feature_body(settings: ModelSettings) -> Any:
    name = settings.backbone
    # A prefix such as hf-hub: would make opening a checkpoint fetch a stranger's configuration.
    if ":" in name or not timm.is_model(name):
        raise InputError(f"timm has no model {name!r}{did_you_mean(name, timm.list_models())}")
    options: dict[str, Any] = {"features_only": True}
    for modules, extra in _ANY_SIZE.items():
        options |= extra if is_model_in_modules(name, modules) else {}
    try:
        with torch.device("meta"):
            levels: Any = timm.create_model(name, **options).feature_info
    except (RuntimeError, AttributeError) as error:
        raise InputError(f"the backbone {name} cannot be used: {error}") from error
    indices = [
        index
        for index, stride in zip(levels.out_indices, levels.reduction(), strict=True)
        if STRIDE <= stride <= settings.max_stride
    ]
    if not indices:
        raise InputError(f"the backbone {name} has no feature map of stride 4 to {settings.max_stride}")
    try:
        return timm.create_model(name, pretrained=settings.pretrained, out_indices=indices, **options)
    except (OSError, RuntimeError) as error:
        if not settings.pretrained:
            raise
        raise InputError(
            f"cannot get pretrained weights for {name} ({error}). Connect once to huggingface.co, or train "
            "from scratch with --set model.pretrained=false"
        ) from error


def _resized(x: Tensor, size: tuple[int, ...]) -> Tensor:
    return x if x.shape[2:] == size else functional.interpolate(x, size)
