"""A 512-pixel training sample with its boxes, from a JPEG file.

The peers have their labels in memory and crop before they resize. Our rows also read the labels, hide
ignored regions, paste, encode heatmaps and collate, and leave normalising to the device.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import albumentations as A
import cv2
import numpy as np
import simplejpeg
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

import rrdata
from benchmarks.large_photos import write_grids
from benchmarks.peers.steps import ultralytics_dataset
from benchmarks.peers.timing import Job, each, median_ms, report
from rrdata.adapters.ultralytics import add_fillduck
from rrdata.imaging.canvas import IMAGENET_MEAN, IMAGENET_STD
from rrdata.loading.recipes import MOSAIC
from rrdata.transforms.geometry import PAPER_SCALES

CROP = 512
SMALLEST_WINDOW = round(CROP / max(PAPER_SCALES))
PANE = CROP * 5 // 8
LEANEST_PEER = "albumentations, simplejpeg, no Normalize"
one_window = partial(rrdata.train_recipe, balanced=0, mosaic=0)
Reader = Callable[[int], np.ndarray]


def with_albumentations(read: Reader, samples: list[rrdata.Sample], normalise: bool = True) -> Job:
    pipeline = A.Compose(
        [
            A.RandomSizedCrop((SMALLEST_WINDOW, CROP), (CROP, CROP)),
            A.HorizontalFlip(),
            *([A.Normalize()] if normalise else []),
            A.ToTensorV2(),
        ],
        A.BboxParams("pascal_voc", ["labels"], min_visibility=0.5),
        seed=0,
    )

    def make(index: int) -> object:
        image, sample = read(index), samples[index]
        if min(image.shape[:2]) < CROP:  # it cannot crop more than there is
            image = A.pad(image, CROP, CROP, cv2.BORDER_CONSTANT, 0)
        return pipeline(image=image, bboxes=sample.boxes, labels=sample.labels)

    return each(make, range(len(samples)))


def with_torchvision(read: Reader, samples: list[rrdata.Sample]) -> Job:
    windows = [v2.RandomCrop(round(CROP / scale), pad_if_needed=True) for scale in PAPER_SCALES]
    pipeline = v2.Compose(
        [
            v2.RandomChoice(windows),
            v2.Resize(CROP),
            v2.RandomHorizontalFlip(),
            v2.SanitizeBoundingBoxes(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(IMAGENET_MEAN, IMAGENET_STD, inplace=True),
        ]
    )

    def make(index: int) -> object:
        image, sample = tv_tensors.Image(torch.from_numpy(read(index)).permute(2, 0, 1)), samples[index]
        boxes = tv_tensors.BoundingBoxes(sample.boxes.copy(), format="XYXY", canvas_size=image.shape[1:])
        return pipeline(image, {"boxes": boxes, "labels": torch.tensor(sample.labels)})

    return each(make, range(len(samples)))


def with_rrdata(data: rrdata.Dataset, recipe: rrdata.Compose) -> Job:
    loader = rrdata.make_loader(data, recipe, batch_size=4)
    return lambda: deque(loader, maxlen=0)


def with_albumentations_mosaics(read: Reader, samples: list[rrdata.Sample]) -> Job:
    """As many mosaics as ours. Each photo is cropped before anything else is done to it."""
    boxes = A.BboxParams("pascal_voc", ["labels"], min_visibility=0.5)
    windows = [
        A.Compose([A.RandomCrop(side, side, pad_if_needed=True)], boxes, seed=0) for side in (CROP, PANE)
    ]
    last = [A.HorizontalFlip(), A.ColorJitter(p=1), A.ToTensorV2()]
    single = A.Compose(last, boxes, seed=0)
    mosaic = A.Compose(
        [A.Mosaic(target_size=(CROP, CROP), cell_shape=(PANE, PANE), p=1), *last], boxes, seed=0
    )
    rng = np.random.default_rng(0)

    def window(index: int, size: int) -> dict:
        return windows[size](image=read(index), bboxes=samples[index].boxes, labels=samples[index].labels)

    def make(index: int) -> object:
        if rng.random() >= MOSAIC:
            return single(**window(index, 0))
        others = [window(other, 1) for other in rng.integers(len(samples), size=3)]
        return mosaic(**window(index, 1), mosaic_metadata=others)

    return each(make, range(len(samples)))


def reader_of(data: rrdata.Dataset) -> Reader:
    return lambda index: cv2.imread(data.image_path(index), cv2.IMREAD_COLOR_RGB)


def run(root: Path, scratch: Path, rounds: int) -> None:
    data = rrdata.open_dataset(root)
    samples, imread, pasting = list(data), reader_of(data), rrdata.FillDuck(donors=data)

    def simplejpeg_read(index: int) -> np.ndarray:
        return simplejpeg.decode_jpeg(data.image_path(index).read_bytes())

    jobs = {
        "cv2.imread alone": each(imread, range(len(data))),
        "albumentations": with_albumentations(imread, samples),
        LEANEST_PEER: with_albumentations(simplejpeg_read, samples, normalise=False),
        "torchvision": with_torchvision(imread, samples),
        "rrdata": with_rrdata(data, one_window(fillduck=pasting)),
        "rrdata, FillDuck.paper()": with_rrdata(data, one_window(fillduck=rrdata.FillDuck.paper())),
        "rrdata, no pasting": with_rrdata(data, one_window(fillduck=False)),
    }
    peers = {
        name: ["albumentations", LEANEST_PEER, "torchvision"] for name in jobs if name.startswith("rrdata")
    }
    report(f"One window of a photo ({len(data)} images)", median_ms(jobs, rounds, len(data)), peers)

    theirs = ultralytics_dataset(root, scratch, imgsz=CROP)
    hooked = add_fillduck(ultralytics_dataset(root, scratch, imgsz=CROP), donors=data)
    jobs = {
        "albumentations": with_albumentations_mosaics(imread, samples),
        "Ultralytics": each(theirs.__getitem__, range(len(data))),
        "Ultralytics with add_fillduck": each(hooked.__getitem__, range(len(data))),
        "rrdata": with_rrdata(data, rrdata.train_recipe(fillduck=pasting, colour=True)),
    }
    peers = {"rrdata": ["albumentations", "Ultralytics"], "Ultralytics with add_fillduck": ["Ultralytics"]}
    report("The default recipe, with a colour step", median_ms(jobs, rounds, len(data)), peers)


def run_large(root: Path, scratch: Path, rounds: int) -> None:
    write_grids(rrdata.open_dataset(root), scratch / "grids")
    data = rrdata.open_dataset(scratch / "grids")
    jobs = {
        "albumentations": with_albumentations(reader_of(data), list(data)),
        "rrdata": with_rrdata(data, one_window(donors=data)),
    }
    report(
        "One window of a 20-megapixel photo",
        median_ms(jobs, rounds, len(data)),
        {"rrdata": ["albumentations"]},
    )
