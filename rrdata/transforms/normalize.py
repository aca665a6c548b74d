"""From uint8 batches to a network's input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rrdata.imaging import IMAGENET_MEAN, IMAGENET_STD
from rrdata.utils import InputError

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Normalize:
    """A uint8 batch to float32 `(x / 255 - mean) / std`, on the tensor's own device.

    Args:
        mean: of red, green and blue, from 0 to 1.
        std: their standard deviations.
    """

    mean: Sequence[float] = IMAGENET_MEAN
    std: Sequence[float] = IMAGENET_STD

    def __call__(self, images: "Tensor") -> "Tensor":
        """Normalise `images`, a (B, 3, H, W) uint8 RGB tensor."""
        import torch

        if not isinstance(images, torch.Tensor) or images.dtype != torch.uint8 or images.shape[-3:-2] != (3,):
            raise InputError("Normalize takes a (B, 3, H, W) uint8 tensor, such as batch.images")
        statistics = 255 * torch.tensor([self.mean, self.std], dtype=torch.float32)
        mean, std = statistics.to(images.device, non_blocking=True).view(2, 3, 1, 1)
        return images.float().sub_(mean).div_(std)
