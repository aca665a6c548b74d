"""Building blocks that the backbones and the heads share."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from rrdata.transforms import Normalize

STRIDE = 4


class Backbone(nn.Module, ABC):
    """Maps normalised images to one stride-4 feature map for each stack."""

    channels: int
    stacks: int = 1
    multiple: int = 1  # of the input's sides
    normalize: Normalize = Normalize()

    @abstractmethod
    def forward(self, images: Tensor) -> list[Tensor]: ...


def conv_bn(inputs: int, outputs: int, kernel: int, stride: int = 1, relu: bool = True) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), *([nn.ReLU(inplace=True)] if relu else []))
