"""Ultralytics trainers that paste. Copy this file: for several GPUs, the class must be importable."""

from typing import Any

from ultralytics.models.rtdetr.train import RTDETRTrainer
from ultralytics.models.yolo.detect import DetectionTrainer

from rrdata.adapters.ultralytics import TrainingSamples, add_fillduck


class FillDuckTrainer(DetectionTrainer):
    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        dataset = super().build_dataset(img_path, mode, batch)
        return add_fillduck(dataset, donors=TrainingSamples(dataset)) if mode == "train" else dataset


class FillDuckRTDETRTrainer(FillDuckTrainer, RTDETRTrainer):
    """The same around RT-DETR's dataset."""
