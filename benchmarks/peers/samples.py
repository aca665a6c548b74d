"""A 512-pixel training sample with its boxes, from a JPEG file and from decoded pixels.

The peers have their labels in memory and crop before they resize. Our rows also read the labels, hide
ignored regions, paste, encode heatmaps and collate, and leave normalising to the device.
"""

from collections import deque
from collections.abc import Callable
from pathlib import Path

import albumentations as A
import cv2
import numpy as np
import simplejpeg
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

import rrdata
from benchmarks.peers.timing import Job, each, median_ms, report
from rrdata.imaging.canvas import IMAGENET_MEAN, IMAGENET_STD
from rrdata.transforms.geometry import PAPER_SCALES

CROP = 512
SMALLEST_WINDOW = round(CROP / max(PAPER_SCALES))
LEANEST_PEER = "albumentations, our decoder, no Normalize"
CACHED_PEERS = ("albumentations, cached", "albumentations, cached, no Normalize")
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


def run(root: Path, scratch: Path, rounds: int) -> None:
    data, cached = rrdata.open_dataset(root), rrdata.open_dataset(root, cache=scratch / "decoded")
    samples, paths = list(data), [data.image_path(index) for index in range(len(data))]
    recipe, no_pasting = rrdata.train_recipe(donors=data), rrdata.train_recipe(fillduck=False)
    photos = [sample.canvas.source for sample in cached]

    def imread(index: int) -> np.ndarray:
        return cv2.imread(paths[index], cv2.IMREAD_COLOR_RGB)

    def our_decoder(index: int) -> np.ndarray:
        return simplejpeg.decode_jpeg(paths[index].read_bytes())

    def our_cache(index: int) -> np.ndarray:
        photos[index].forget()
        return photos[index].pixels

    jobs = {
        "cv2.imread alone": each(imread, range(len(data))),
        "albumentations": with_albumentations(imread, samples),
        "albumentations, no Normalize": with_albumentations(imread, samples, normalise=False),
        "albumentations, our decoder": with_albumentations(our_decoder, samples),
        LEANEST_PEER: with_albumentations(our_decoder, samples, normalise=False),
        "albumentations, cached": with_albumentations(our_cache, samples),
        "albumentations, cached, no Normalize": with_albumentations(our_cache, samples, normalise=False),
        "torchvision": with_torchvision(imread, samples),
        "rrdata": with_rrdata(data, recipe),
        "rrdata, FillDuck.paper()": with_rrdata(data, rrdata.train_recipe(fillduck=rrdata.FillDuck.paper())),
        "rrdata, no pasting": with_rrdata(data, no_pasting),
        "rrdata, cached": with_rrdata(cached, recipe),
        "rrdata, cached, no pasting": with_rrdata(cached, no_pasting),
    }
    peers = {
        name: ["albumentations", *(CACHED_PEERS if "cached" in name else ["torchvision", LEANEST_PEER])]
        for name in jobs
        if name.startswith("rrdata")
    }
    report(f"A training sample ({len(data)} images)", median_ms(jobs, rounds, len(data)), peers)
