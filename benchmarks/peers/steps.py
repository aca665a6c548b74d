"""Single steps on decoded photos: FillDuck through each adapter, and targets. No library has a peer."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import albumentations as A
import cv2
import numpy as np

import rrdata
from benchmarks.peers.timing import Job, each, median_ms, report
from examples.with_ultralytics import confine_ultralytics
from rrdata.adapters import albumentations, torchvision, transformers, ultralytics
from rrdata.export import export_dataset

IMAGES = 120  # all are held decoded, once for each framework


def in_albumentations(samples: list[rrdata.Sample], steps: list[A.BasicTransform]) -> Job:
    pipeline = A.Compose(
        steps, A.BboxParams("pascal_voc", ["labels"]), additional_targets={"road": "mask"}, seed=0
    )
    inputs = [
        {"image": one.image, "bboxes": one.boxes, "labels": one.labels, "road": one.road.view(np.uint8)}
        for one in samples
    ]
    return each(lambda given: pipeline(**given), inputs)


def ultralytics_dataset(root: Path, scratch: Path, **options: object) -> Any:
    """Ultralytics' training dataset, with its default augmentation, of a YOLO copy of `root`."""
    if not (scratch / "yolo").exists():
        os.environ["YOLO_VERBOSE"] = "false"
        confine_ultralytics(scratch)
        export_dataset(root, scratch / "yolo", form="yolo")
    from ultralytics.data import YOLODataset

    data = rrdata.open_dataset(root)
    names = dict(enumerate(data.classes))
    return YOLODataset(scratch / "yolo/images" / data.split.name, data={"names": names}, **options)


def in_ultralytics(root: Path, scratch: Path, donors: rrdata.Dataset) -> dict[str, Job]:
    make = partial(
        ultralytics_dataset, root, scratch, cache="ram", fraction=len(donors.thinned(IMAGES)) / len(donors)
    )
    datasets = {
        "Ultralytics at 640": ultralytics.add_fillduck(make(), donors=donors),
        "  its own part": make(),
    }
    return {name: each(one.get_image_and_label, range(len(one))) for name, one in datasets.items()}


def run(root: Path, scratch: Path, rounds: int) -> None:
    data, rng = rrdata.open_dataset(root), np.random.default_rng(0)
    samples, fillduck = list(data.thinned(IMAGES)), rrdata.FillDuck(donors=data)
    in_v2, in_transformers = torchvision.FillDuck(donors=data), transformers.FillDuck(donors=data)
    v2_inputs = torchvision.DetectionDataset(samples, road=True)
    coco_inputs = [(*transformers.to_coco(one), one.road) for one in samples]

    def on_arrays(given: tuple[rrdata.Sample, np.ndarray]) -> object:
        one, road = given
        sample = rrdata.Sample(one.image, one.boxes, one.labels, road=road, classes=one.classes)
        return fillduck(sample, rng).image

    jobs = {
        "cv2.imread alone": each(cv2.imread, [one.canvas.source.path for one in samples]),
        "a dataset's Sample": each(lambda one: fillduck(one, rng).image, samples),
        "plain arrays": each(on_arrays, [(one, one.road) for one in samples]),
        "torchvision": each(in_v2, [v2_inputs[index] for index in range(len(samples))]),
        "transformers": each(lambda given: in_transformers(*given), coco_inputs),
        "albumentations": in_albumentations(samples, [albumentations.FillDuck(donors=data)]),
        "  A.Compose's own part": in_albumentations(samples, [A.NoOp()]),
        **in_ultralytics(root, scratch, data),
    }
    report("FillDuck on a whole photo, with its road map", median_ms(jobs, rounds, len(samples)), {})

    recipe = rrdata.train_recipe(donors=data).drawing_from(data)
    crops = [recipe(sample, rng) for sample in data]
    jobs = {"heatmaps": each(rrdata.HeatmapTargets(), crops)}
    report("Targets for a crop", median_ms(jobs, rounds, len(crops)), {})
