"""An Ultralytics trainer that feeds the whole recipe. Copy this file: several GPUs must import the class."""

from contextlib import contextmanager
from typing import Any, ClassVar

from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils import RANK
from ultralytics.utils.torch_utils import strip_optimizer

from rrdata.adapters.ultralytics import map_classes, use_recipe


class RecipeTrainer(DetectionTrainer):
    """`imgsz` is the side of the training crops. Validation, and best.pt, use the size that suits them."""

    options: ClassVar[dict[str, Any]] = {}  # for use_recipe, such as {"class_map": {"van": "car"}}

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        if mode == "train":
            dataset = super().build_dataset(img_path, mode, batch)
            self.test_size = use_recipe(dataset, **self.options)
            return dataset
        with self._at_test_size():
            dataset = super().build_dataset(img_path, mode, batch)
        map_classes(dataset, self.options.get("class_map"))
        return dataset

    def get_validator(self) -> Any:
        with self._at_test_size():
            return super().get_validator()

    def final_eval(self) -> None:
        super().final_eval()
        if RANK in {-1, 0}:
            for weights in (path for path in (self.last, self.best) if path.exists()):
                strip_optimizer(weights, updates={"train_args": vars(self.args) | {"imgsz": self.test_size}})

    @contextmanager
    def _at_test_size(self) -> Any:
        crop, self.args.imgsz = self.args.imgsz, self.test_size
        try:
            yield
        finally:
            self.args.imgsz = crop
