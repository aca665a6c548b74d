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
    wanted, most = settings.batch or settings.device_share * devices, settings.device_batch
    share = max(math.ceil(wanted / devices), min(_FEWEST_IMAGES, settings.batch or 1, most))
    fewest = math.ceil(share / most)
    # A few more passes may divide the share exactly; many more would starve the device.
    exact = (
        parts for parts in range(fewest, 2 * fewest) if share % parts == 0 and share >= _FEWEST_IMAGES * parts
    )
    parts = next(exact, fewest)
    device_batch = math.ceil(share / parts)
    return Batching(
        devices, device_batch, parts, settings.lr * math.sqrt(device_batch * parts * devices / wanted)
    )
