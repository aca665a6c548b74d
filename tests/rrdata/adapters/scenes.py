"""Scenes whose objects are blocks of their class's colour, so that pixels can vouch for boxes and labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from rrdata import Sample

NAMES = ("ant", "blue-beetle", "grasshopper")
COLOURS = np.array([[230, 20, 20], [20, 20, 230], [20, 230, 20]], np.uint8)
SIZE = WIDTH, HEIGHT = 480, 270


def scene(seed: int = 0, zoom: int = 1, labels: tuple[int, ...] = (0, 1, 2) * 3) -> Sample:
    rng = np.random.default_rng(seed)
    image = np.full((HEIGHT * zoom, WIDTH * zoom, 3), 120, np.uint8)
    corners = [(30 + 48 * turn, int(rng.integers(30, HEIGHT - 50))) for turn in range(len(labels))]
    boxes = np.array([(x, y, x + 12, y + 16) for x, y in corners], int).reshape(-1, 4) * zoom
    for (left, top, right, bottom), label in zip(boxes, labels, strict=True):
        image[top:bottom, left:right] = COLOURS[label]
    return Sample(image, boxes, labels, classes=NAMES)


def donors() -> list[Sample]:
    return [scene(seed) for seed in (1, 2, 3)]


def left_half() -> np.ndarray:
    road = np.zeros((HEIGHT, WIDTH), np.uint8)
    road[:, : WIDTH // 2] = 1
    return road


def labels_seen(image: Any, boxes: Any) -> list[int]:
    """The class whose colour is at the centre of each xyxy box of an RGB image, or -1."""
    boxes = np.asarray(boxes, float).reshape(-1, 4)
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).astype(int).T
    distances = np.abs(np.asarray(image)[y, x, None].astype(int) - COLOURS).max(axis=2)
    return np.where(distances.min(axis=1) < 60, distances.argmin(axis=1), -1).tolist()


class Repeated:
    """A dataset whose every item is the result of the same call."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self.call = call

    def __len__(self) -> int:
        return 2

    def __getitem__(self, _: int) -> Any:
        return self.call()


def from_workers(call: Callable[[], Any], context: str, workers: int = 2) -> list[Any]:
    """Two results, from a new set of workers."""
    loader = DataLoader(
        Repeated(call),
        batch_size=None,
        collate_fn=_same,
        num_workers=workers,
        multiprocessing_context=context,
    )
    return list(loader)


def _same(item: Any) -> Any:
    return item
