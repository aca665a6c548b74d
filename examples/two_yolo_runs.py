"""Train a YOLO with the recipe and with its own augmentation, and write each one's results on val."""

import argparse
from pathlib import Path

from recipe_trainer import RecipeTrainer
from ultralytics import YOLO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a data.yaml")
    parser.add_argument("out", type=Path, help="a new folder; results go to OUT/recipe and OUT/own")
    parser.add_argument("--model", default="yolo11n.pt")
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--exclude", help="a file of donors that are never pasted")
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    out, shared = options.out.absolute(), {"data": options.data, "epochs": options.epochs}

    ours, own = YOLO(options.model), YOLO(options.model)
    RecipeTrainer.options = {"exclude": options.exclude}
    ours.train(trainer=RecipeTrainer, imgsz=640, project=out, name="recipe-run", **shared)
    size, val = ours.trainer.test_size, ours.trainer.data["val"]
    own.train(imgsz=size, project=out, name="own-run", **shared)

    for name, model in {"recipe": ours, "own": own}.items():
        # The last weights, since the best were chosen on these images. Scoring wants faint boxes too.
        saving = {"save_txt": True, "save_conf": True, "project": out, "name": name}
        for _ in YOLO(model.trainer.last).predict(
            val, imgsz=size, conf=0.001, stream=True, verbose=False, **saving
        ):
            pass


if __name__ == "__main__":
    main()
