"""A 512-pixel training sample with its boxes, from a JPEG file.

The peers have their labels in memory and crop before they resize. Our rows also hide
ignored regions, paste, encode heatmaps and collate, and leave normalising to the device.
"""

import json
import os
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import simplejpeg
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

import rrdata
from benchmarks.large_photos import write_grids
from benchmarks.peers import outside
from benchmarks.peers.outside import CROP, Labelled
from benchmarks.peers.steps import ultralytics_dataset
from benchmarks.peers.timing import Job, each, median_ms, report
from rrdata.adapters.ultralytics import add_fillduck
from rrdata.imaging.canvas import IMAGENET_MEAN, IMAGENET_STD
from rrdata.loading.recipes import MOSAIC
from rrdata.transforms.geometry import PAPER_SCALES
from rrdata.utils import cache

LEANEST_PEER = "albumentations, simplejpeg, no Normalize"
_ULTRALYTICS_BATCH = 4  # it buffers eight batches of photos, which must not be the whole of a small dataset
one_window = partial(rrdata.train_recipe, balanced=0, mosaic=0)


def labelled(data: rrdata.Dataset) -> list[Labelled]:
    return [Labelled(str(data.image_path(at)), one.boxes, one.labels) for at, one in enumerate(data)]


@contextmanager
def served(python: Path | None, photos: list[Labelled], **titles: str) -> Iterator[dict[str, Job]]:
    """Jobs of `outside`, by their `titles`, in another environment's `python`, on this process's core."""
    if python is None:
        yield {}
        return
    command = [python, "-I", outside.__file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(job: str) -> None:
            print(job, file=process.stdin, flush=True)
            if process.stdout.readline() != "done\n":
                raise RuntimeError(f"{python} could not run the job {job}")

        print(json.dumps([MOSAIC, photos], default=np.ndarray.tolist), file=process.stdin)
        yield {title: partial(ask, job) for job, title in titles.items()}


def leave_page_cache(data: rrdata.Dataset) -> None:
    """Have the system forget the dataset's files and our cache's, as for one that is larger than memory."""
    os.sync()
    for file in chain(data.split.home.rglob("*.*"), cache.cache_folder().glob("*/*")):
        if file.is_file():
            with file.open("rb") as opened:
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def with_torchvision(photos: list[Labelled]) -> Job:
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

    def make(sample: Labelled) -> object:
        image = tv_tensors.Image(torch.from_numpy(outside.imread(sample.path)).permute(2, 0, 1))
        boxes = tv_tensors.BoundingBoxes(sample.boxes.copy(), format="XYXY", canvas_size=image.shape[1:])
        return pipeline(image, {"boxes": boxes, "labels": torch.tensor(sample.labels)})

    return each(make, photos)


def with_rrdata(data: rrdata.Dataset, recipe: rrdata.Compose) -> Job:
    loader = rrdata.make_loader(data, recipe, batch_size=4)
    return lambda: deque(loader, maxlen=0)


def run(root: Path, scratch: Path, python: Path | None, rounds: int) -> None:
    data = rrdata.open_dataset(root)
    photos, pasting = labelled(data), rrdata.FillDuck(donors=data)

    def simplejpeg_read(path: str) -> np.ndarray:
        return simplejpeg.decode_jpeg(Path(path).read_bytes())

    with served(python, photos, windows="AlbumentationsX", dali="DALI, no boxes") as more:
        peers = more | {
            "albumentations": outside.windows(photos),
            LEANEST_PEER: outside.windows(photos, simplejpeg_read, normalise=False),
            "torchvision": with_torchvision(photos),
        }
        ours = {
            "rrdata": with_rrdata(data, one_window(fillduck=pasting)),
            "rrdata, FillDuck.paper()": with_rrdata(data, one_window(fillduck=rrdata.FillDuck.paper())),
            "rrdata, no pasting": with_rrdata(data, one_window(fillduck=False)),
        }
        jobs = {"cv2.imread alone": each(outside.imread, [one.path for one in photos])} | peers | ours
        ms = median_ms(jobs, rounds, len(data))
        report(f"One window of a photo ({len(data)} images)", ms, {name: list(peers) for name in ours})
    if hasattr(os, "posix_fadvise"):
        jobs = {name: jobs[name] for name in ("albumentations", "rrdata")}
        ms = median_ms(jobs, rounds, len(data), before=partial(leave_page_cache, data))
        report("The same, from a cold page cache", ms, {"rrdata": ["albumentations"]})

    theirs = ultralytics_dataset(root, scratch, imgsz=CROP, batch_size=_ULTRALYTICS_BATCH)
    hooked = ultralytics_dataset(root, scratch, imgsz=CROP, batch_size=_ULTRALYTICS_BATCH)
    add_fillduck(hooked, donors=data)
    with served(python, photos, mosaics="AlbumentationsX") as more:
        peers = more | {
            "albumentations": outside.mosaics(photos, MOSAIC),
            "Ultralytics": each(theirs.__getitem__, range(len(data))),
        }
        jobs = peers | {
            "Ultralytics with add_fillduck": each(hooked.__getitem__, range(len(data))),
            "rrdata": with_rrdata(data, rrdata.train_recipe(fillduck=pasting, colour=True)),
        }
        against = {"rrdata": list(peers), "Ultralytics with add_fillduck": ["Ultralytics"]}
        report("The default recipe, with a colour step", median_ms(jobs, rounds, len(data)), against)


def run_large(root: Path, scratch: Path, python: Path | None, rounds: int) -> None:
    write_grids(rrdata.open_dataset(root), scratch / "grids")
    time.sleep(2)  # a file that has only just been written is read afresh at every use
    data = rrdata.open_dataset(scratch / "grids")
    photos = labelled(data)
    with served(python, photos, windows="AlbumentationsX", dali="DALI, no boxes") as more:
        peers = more | {"albumentations": outside.windows(photos)}
        ms = median_ms(peers | {"rrdata": with_rrdata(data, one_window(donors=data))}, rounds, len(data))
    report("One window of a 20-megapixel photo", ms, {"rrdata": list(peers)})
