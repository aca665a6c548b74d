"""The peers' training samples. It does not import rrdata, so another environment can run it.

As a program it reads the photos from its first line of input, and then does a pass for each job's name.
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", ALBUMENTATIONS_OFFLINE="1", ALBUMENTATIONS_NO_TELEMETRY="1")

import albumentations as A
import cv2
import numpy as np

CROP, SMALLEST_WINDOW, PANE = 512, 341, 320
Reader = Callable[[str], np.ndarray]


class Labelled(NamedTuple):
    path: str
    boxes: np.ndarray
    labels: np.ndarray


def imread(path: str) -> np.ndarray:
    return cv2.imread(path, cv2.IMREAD_COLOR_RGB)


def composed(steps: list) -> A.Compose:
    return A.Compose(steps, A.BboxParams("pascal_voc", label_fields=["labels"], min_visibility=0.5), seed=0)


def windows(photos: Sequence[Labelled], read: Reader = imread, normalise: bool = True) -> Callable[[], None]:
    cropping = A.RandomSizedCrop((SMALLEST_WINDOW, CROP), (CROP, CROP))
    pipeline = composed([cropping, A.HorizontalFlip(), *[A.Normalize()] * normalise])

    def one_pass() -> None:
        for path, boxes, labels in photos:
            image = read(path)
            if min(image.shape[:2]) < CROP:  # it cannot crop more than there is
                below, right = np.maximum(CROP - np.array(image.shape[:2]), 0).tolist()
                image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT)
            pipeline(image=image, bboxes=boxes, labels=labels)

    return one_pass


def mosaics(photos: Sequence[Labelled], share: float) -> Callable[[], None]:
    """With that `share` of mosaics. Each photo is cropped before anything else is done to it."""
    crops = {side: composed([A.RandomCrop(side, side, pad_if_needed=True)]) for side in (CROP, PANE)}
    last, rng = [A.HorizontalFlip(), A.ColorJitter(p=1)], np.random.default_rng(0)
    single = composed(last)
    mosaic = composed([A.Mosaic(target_size=(CROP, CROP), cell_shape=(PANE, PANE), p=1), *last])

    def window(photo: Labelled, side: int) -> dict:
        found = crops[side](image=imread(photo.path), bboxes=photo.boxes, labels=photo.labels)
        return found | {"bbox_labels": {"labels": found["labels"]}}  # where AlbumentationsX's tiles have them

    def one_pass() -> None:
        for photo in photos:
            if rng.random() >= share:
                single(**window(photo, CROP))
            else:
                others = [window(photos[other], PANE) for other in rng.integers(len(photos), size=3)]
                mosaic(**window(photo, PANE), mosaic_metadata=others)

    return one_pass


def dali_windows(photos: Sequence[Labelled]) -> Callable[[], None]:
    """DALI's cropping decoder on the CPU, a resize and a flip. It moves no boxes, and does not normalise."""
    from nvidia.dali import fn, pipeline_def

    @pipeline_def(batch_size=1, num_threads=1, device_id=None, exec_async=False, exec_pipelined=False)
    def steps() -> object:
        files, _ = fn.readers.file(files=[photo.path for photo in photos], dont_use_mmap=True)
        side = (SMALLEST_WINDOW + CROP) // 2
        across, down = fn.random.uniform(range=(0, 1)), fn.random.uniform(range=(0, 1))
        window = fn.decoders.image_crop(files, crop=(side, side), crop_pos_x=across, crop_pos_y=down)
        return fn.flip(fn.resize(window, size=(CROP, CROP)), horizontal=fn.random.coin_flip())

    pipeline = steps()

    def one_pass() -> None:
        for _ in photos:
            pipeline.run()

    return one_pass


def serve() -> None:
    cv2.setNumThreads(0)
    share, rows = json.loads(input())
    photos = [
        Labelled(path, np.array(boxes, np.float32).reshape(-1, 4), np.array(labels))
        for path, boxes, labels in rows
    ]
    jobs = {"windows": windows(photos), "mosaics": mosaics(photos, share), "dali": dali_windows(photos)}
    for line in sys.stdin:
        jobs[line.strip()]()
        print("done", flush=True)


if __name__ == "__main__":
    serve()
