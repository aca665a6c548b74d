"""Hourglass-104, the paper's backbone."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from rrtrain.model.layers import Backbone, conv_bn

_WIDTHS = (256, 256, 384, 384, 384, 512)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.first = conv_bn(inputs, outputs, 3, stride)
        self.second = conv_bn(outputs, outputs, 3, relu=False)
        same_shape = stride == 1 and inputs == outputs
        self.shortcut = nn.Identity() if same_shape else conv_bn(inputs, outputs, 1, stride, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x)) + self.shortcut(x)).relu_()


class Level(nn.Module):
    """Adds a branch at this resolution to one that goes down through all the levels below."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        own, below = widths[:2]
        self.across = nn.Sequential(Residual(own, own), Residual(own, own))
        self.down = nn.Sequential(Residual(own, below, stride=2), Residual(below, below))
        innermost = len(widths) == 2
        self.inner = (
            nn.Sequential(*(Residual(below, below) for _ in range(4))) if innermost else Level(widths[1:])
        )
        self.up = nn.Sequential(Residual(below, below), Residual(below, own))

    def forward(self, x: Tensor) -> Tensor:
        below = functional.interpolate(self.up(self.inner(self.down(x))), scale_factor=2)
        if below.shape[2:] != x.shape[2:]:
            below = functional.interpolate(below, x.shape[2:], mode="bilinear", align_corners=True)
        return self.across(x) + below


class Hourglass(Backbone):
    def __init__(self, stacks: int) -> None:
        super().__init__()
        self.stacks = stacks
        self.channels = width = _WIDTHS[0]
        self.stem = conv_bn(3, 128, 7, stride=2)
        self.stem_block = Residual(128, width, stride=2)
        self.levels = nn.ModuleList(Level(_WIDTHS) for _ in range(stacks))
        self.outputs = nn.ModuleList(conv_bn(width, width, 3) for _ in range(stacks))
        self.from_input = nn.ModuleList(conv_bn(width, width, 1, relu=False) for _ in range(stacks - 1))
        self.from_output = nn.ModuleList(conv_bn(width, width, 1, relu=False) for _ in range(stacks - 1))
        self.bridges = nn.ModuleList(Residual(width, width) for _ in range(stacks - 1))

    def forward(self, images: Tensor) -> list[Tensor]:
        x = self.stem_block(self.stem(images))
        maps = [self.outputs[0](self.levels[0](x))]
        for stack in range(self.stacks - 1):
            x = self.bridges[stack]((self.from_input[stack](x) + self.from_output[stack](maps[-1])).relu_())
            maps.append(self.outputs[stack + 1](self.levels[stack + 1](x)))
        return maps
