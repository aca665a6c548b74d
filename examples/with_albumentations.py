"""FillDuck inside A.Compose, and albumentations' pixel transforms inside rrdata.Compose."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import numpy as np

import rrdata
from rrdata.adapters.albumentations import FillDuck, PixelStep
from rrdata.demo.dataset import cached_demo


def main() -> None:
    data = rrdata.open_dataset(cached_demo())
    sample = data[0]

    pipeline = A.Compose(
        [A.HorizontalFlip(), FillDuck(donors=data, fill={"track_ids": -1}), A.RandomBrightnessContrast()],
        bbox_params=A.BboxParams("pascal_voc", label_fields=["names", "track_ids"]),
        additional_targets={"road": "mask"},
        seed=0,
    )
    result = pipeline(
        image=sample.image.copy(),
        bboxes=sample.boxes,
        names=[data.classes[label] for label in sample.labels],
        track_ids=np.arange(len(sample.boxes)),
        road=sample.road.astype(np.uint8),  # optional: without it, the road is estimated on every call
    )
    pasted = [name for name, track in zip(result["names"], result["track_ids"], strict=True) if track < 0]
    print(f"in A.Compose: {len(pasted)} pasted, {sorted(set(pasted))}")

    colour = PixelStep([A.RandomBrightnessContrast(p=0.5), A.OneOf([A.MotionBlur(), A.GaussNoise()], p=0.3)])
    recipe = rrdata.Compose([rrdata.train_recipe(donors=data), colour])
    batch = next(iter(rrdata.make_loader(data, recipe, batch_size=2)))
    print(f"in rrdata.Compose: a batch of {tuple(batch.images.shape)}")


if __name__ == "__main__":
    main()
