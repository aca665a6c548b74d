"""The loader with two workers: its speed, and all its processes' memory after each epoch. Linux only."""

import time
from collections import deque

import click
import psutil

import rrdata


@click.command(help=__doc__)
@click.argument("root", metavar="DATA")
@click.option("--epochs", default=12, show_default=True)
@click.option("--cache", metavar="DIR", help="For decoded pixels.")
def main(root: str, epochs: int, cache: str | None) -> None:
    data, parent = rrdata.open_dataset(root, cache=cache), psutil.Process()
    loader = rrdata.make_loader(data, rrdata.train_recipe(donors=data), workers=2)
    for epoch in range(epochs):
        start = time.perf_counter()
        deque(loader, maxlen=0)
        speed = len(data) / (time.perf_counter() - start)
        # The proportional size counts a page that the processes share once.
        memory = sum(process.memory_full_info().pss for process in [parent, *parent.children(recursive=True)])
        print(f"epoch {epoch + 1:3}{speed:8.0f} images a second{memory / 2**20:8.0f} MB", flush=True)


if __name__ == "__main__":
    main()
