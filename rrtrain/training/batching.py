"""How a step's batch is split over devices."""

import math
from typing import NamedTuple

from rrtrain.config import TrainSettings

_FEWEST_IMAGES = 2  # on a device; BatchNorm and the GPU itself do poorly on one


class Batching(NamedTuple):
    devices: int
    device_batch: int
    accumulation: int
    lr: float

    @property
    def total(self) -> int:
        return self.devices * self.device_batch * self.accumulation


def split_batch(settings: TrainSettings, devices: int) -> Batching:
    """Keep the global batch if the devices divide it. Else it grows, and the rate with its square root."""
    if settings.batch is None:
        return Batching(devices, settings.device_batch, 1, settings.lr)
    share = max(
        math.ceil(settings.batch / devices), min(_FEWEST_IMAGES, settings.batch, settings.device_batch)
    )
    device_batch = max(size for size in range(1, min(settings.device_batch, share) + 1) if share % size == 0)
    lr = settings.lr * math.sqrt(share * devices / settings.batch)
    return Batching(devices, device_batch, share // device_batch, lr)
