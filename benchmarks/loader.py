"""The whole recipe, from JPEG files to collated batches, against a bare cv2.imread of the same files."""

import tempfile
from collections import deque

import click
import cv2
from timing import median_seconds, use_one_core

import rrdata

TARGET = 1.5


@click.command(help=__doc__)
@click.argument("root")
@click.option("--split")
@click.option("--rounds", default=7, show_default=True)
def main(root: str, split: str | None, rounds: int) -> None:
    use_one_core()
    data = rrdata.open_dataset(root, split)
    paths = [str(data.image_path(index)) for index in range(len(data))]
    recipes = {
        "train_recipe(donors=data)": rrdata.train_recipe(donors=data),
        "train_recipe()": rrdata.train_recipe(),
        "with FillDuck.paper()": rrdata.train_recipe(fillduck=rrdata.FillDuck.paper()),
        "with no pasting": rrdata.train_recipe(fillduck=False),
    }
    jobs = {"cv2.imread": lambda: deque(map(cv2.imread, paths), maxlen=0)}
    for name, recipe in recipes.items():
        loader = rrdata.make_loader(data, recipe, batch_size=4)
        jobs[name] = lambda loader=loader: deque(loader, maxlen=0)

    with tempfile.TemporaryDirectory() as folder:
        cached = rrdata.make_loader(
            rrdata.open_dataset(root, split, cache=folder), next(iter(recipes.values()))
        )
        jobs["donors, with cache="] = lambda: deque(cached, maxlen=0)
        seconds = median_seconds(jobs, rounds)
    print(f"{len(data)} images, one core, median of {rounds} epochs, road maps cached; target {TARGET}x")
    for name, taken in seconds.items():
        print(f"{name:28}{1000 * taken / len(data):7.2f} ms an image{taken / seconds['cv2.imread']:7.2f}x")


if __name__ == "__main__":
    main()
