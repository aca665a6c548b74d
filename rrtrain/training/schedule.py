"""What changes with the step. Pure functions, so a resumed run needs no scheduler state."""

import math

from rrtrain.config import TrainSettings

_DROPS = (0.6, 0.8)  # the paper's 60,000 and 80,000 of 100,000 steps
_COSINE_FLOOR = 0.01


def rate_factor(settings: TrainSettings, step: int, steps: int) -> float:
    """The share of the full learning rate for the step numbered from 0."""
    warm = min((step + 1) / max(settings.warmup * steps, 1), 1)
    if settings.schedule == "steps":
        return warm * 0.1 ** sum(step >= round(drop * steps) for drop in _DROPS)
    return warm * (_COSINE_FLOOR + (1 - _COSINE_FLOOR) * (1 + math.cos(math.pi * step / steps)) / 2)


def refines(settings: TrainSettings, step: int, steps: int) -> bool:
    return step >= round(settings.refine_from * steps)


def average_decay(settings: TrainSettings, step: int) -> float:
    """Shorter at first, so that the average soon forgets the initial weights."""
    return min(settings.ema, step / (step + 10))
