"""Train a YOLO that learns on a CPU, with Ultralytics' augmentation or with ours, and detect in val.

python -m benchmarks.small_yolo DATA RUN RESULTS --arm recipe --steps 500

Every arm trains on about `steps` batches of eight crops' pixels, and is tested at the same size. Ultralytics'
own augmentation trains on whole photos at that size, so it takes fewer epochs. The same command resumes.
"""

import math
import sys
from pathlib import Path
from typing import Any

import click
import torch
import yaml

import rrdata
from rrcli.common import PATH, OneLineErrorCommand
from rrdata.loading import RecipeSettings, fixed_size_recipe
from rrtrain.runtime import hardware
from rrtrain.scoring import Detections, ResultWriter

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
ARMS = ("own", "hook", "recipe")
_BATCH = 8
# ResNet-18 to stride 16, and a head at strides 8 and 16.
_MODEL = {
    "backbone": [
        [-1, 1, "TorchVision", [256, "resnet18", None, True, 3, True]],
        [0, 1, "Index", [128, 6]],
        [0, 1, "Index", [256, 7]],
    ],
    "head": [
        [2, 1, "Conv", [64, 1, 1]],
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 1], 1, "Concat", [1]],
        [-1, 1, "Conv", [64, 3, 1]],
        [[-1, 3], 1, "Detect", ["nc"]],
    ],
}


def trainer_for(arm: str, pretrained: bool) -> type:
    import timm
    from fillduck_trainer import FillDuckTrainer
    from recipe_trainer import RecipeTrainer
    from ultralytics.models.yolo.detect import DetectionTrainer
    from ultralytics.nn.modules import TorchVision

    plain_forward, normalize = TorchVision.forward, rrdata.Normalize()
    mean, std = torch.tensor([normalize.mean, normalize.std]).view(2, 3, 1, 1)

    def forward(self: Any, images: torch.Tensor) -> list[torch.Tensor]:
        normalized = (images - mean.to(images)) / std.to(images)
        with hardware.autocast(images.device, hardware.choose_precision("auto", images.device)):
            maps = plain_forward(self, normalized.contiguous(memory_format=torch.channels_last))
        return [each.to(images.dtype) for each in maps]

    TorchVision.forward = forward

    class Trainer({"own": DetectionTrainer, "hook": FillDuckTrainer, "recipe": RecipeTrainer}[arm]):
        def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
            model = super().get_model(cfg, weights, verbose)
            if pretrained and weights is None:
                layers = list(timm.create_model("resnet18.a1_in1k", pretrained=True).children())
                for ours, theirs in zip(model.model[0].m, layers, strict=False):
                    ours.load_state_dict(theirs.state_dict())
            return model

    return Trainer


@click.command(cls=OneLineErrorCommand, help=__doc__)
@click.argument("root", metavar="DATA", type=PATH)
@click.argument("run", type=PATH)
@click.argument("results", type=PATH)
@click.option("--arm", type=click.Choice(ARMS), required=True)
@click.option("--steps", type=click.IntRange(1), required=True)
@click.option("--seed", default=0)
@click.option("--crop", default=512, show_default=True)
@click.option("--pretrained/--no-pretrained", default=True)
def main(
    root: Path, run: Path, results: Path, arm: str, steps: int, seed: int, crop: int, pretrained: bool
) -> None:
    from with_ultralytics import confine_ultralytics

    run, threads = run.absolute(), torch.get_num_threads()
    (run / "settings").mkdir(parents=True, exist_ok=True)
    confine_ultralytics(run / "settings")
    from ultralytics import YOLO

    train, val = (rrdata.open_dataset(root, split) for split in ("train", "val"))
    test_size = fixed_size_recipe(RecipeSettings(fillduck="off", balanced=0), train).test_size
    # Whole epochs of the arm that takes fewest, so that rounding leaves the arms nearly equal.
    whole_epochs = max(round(steps * _BATCH * crop**2 / (len(train) * test_size**2)), 1)
    side = crop if arm == "recipe" else test_size
    epochs = max(round(whole_epochs * (test_size / side) ** 2), 1)
    batch = max(round(_BATCH * (crop / side) ** 2), 2)
    click.echo(
        f"{epochs} epochs of {len(train)} at {side} pixels in batches of {batch}; tested at {test_size}"
    )

    if not (run / "data/manifest.json").exists():
        rrdata.export_dataset(root, run / "data", "yolo")
    (run / "model.yaml").write_text(yaml.safe_dump({"nc": len(train.classes)} | _MODEL))
    last, trainer = run / "train/weights/last.pt", trainer_for(arm, pretrained)
    model = YOLO(last if last.exists() else run / "model.yaml", task="detect")
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(threads))  # it would take every core
    if not last.exists():
        schedule = {"epochs": epochs, "close_mosaic": math.floor(epochs / 10), "warmup_epochs": epochs / 10}
        quiet = {
            "val": False,
            "plots": False,
            "amp": False,  # its check downloads a model, and the backbone has an autocast of its own
            "workers": 0,
            "project": run,
            "name": "train",
            "exist_ok": True,
        }
        data = run / "data/data.yaml"
        model.train(
            trainer=trainer, data=data, imgsz=side, batch=batch, nbs=batch, seed=seed, **schedule, **quiet
        )
    elif model.ckpt["epoch"] >= 0:  # a finished run's is -1
        model.train(trainer=trainer, resume=True)

    model, writer = YOLO(last), ResultWriter(results, val.classes, "coco", val.coco_ids())
    for index, name in enumerate(val.names):
        pixels = val[index].image[..., ::-1].copy()
        (result,) = model.predict(pixels, imgsz=test_size, conf=0.001, max_det=500, verbose=False)
        boxes = result.boxes.cpu().numpy()
        found = Detections(boxes.xyxy, boxes.conf, boxes.cls.astype(int))
        writer.add(name, val.image_path(index).suffix, found, val.image_size(index))
    writer.finish()


if __name__ == "__main__":
    main()
