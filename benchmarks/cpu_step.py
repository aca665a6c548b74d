"""Where a CPU training step spends its time. It goes on from RUN's weights, and saves nothing.

The layers include normalising the input, RoIAlign and reading the heads at the objects' cells.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import click
import torch

import rrdata
from rrtrain.checkpoints.importing import open_checkpoint
from rrtrain.model.rrnet import Outputs
from rrtrain.runtime.ranks import Ranks
from rrtrain.training import learner
from rrtrain.training.batching import split_batch

LAYERS = ("layers, forward", "layers, backward")


class Stopwatch:
    """Gives the time since the last switch to the part that was running."""

    def __init__(self) -> None:
        self.seconds, self._part, self._since = Counter(), "", time.perf_counter()

    def switch(self, part: str) -> str:
        before, now = self._part, time.perf_counter()
        self.seconds[before] += now - self._since
        self._part, self._since = part, now
        return before

    def timing(self, part: str, function: Callable[..., object]) -> Callable[..., object]:
        def timed(*arguments: object, **options: object) -> object:
            before = self.switch(part)
            result = function(*arguments, **options)
            self.switch(before)
            return result

        return timed


@click.command(help=__doc__)
@click.argument("run", type=click.Path(exists=True, path_type=Path))
@click.argument("root", metavar="DATA")
@click.option("--steps", default=30, show_default=True)
@click.option("--workers", default=1, show_default=True)
def main(run: Path, root: str, steps: int, workers: int) -> None:
    checkpoint, data, watch = open_checkpoint(run), rrdata.open_dataset(root), Stopwatch()
    config, model = checkpoint.config, checkpoint.model()
    batching = split_batch(config.train, 1)
    with mock.patch.object(learner, "rrnet_losses", watch.timing("losses", learner.rrnet_losses)):
        take = learner.Learner(model, config, batching, 10 * steps, Ranks(torch.device("cpu"))).step
    loader = rrdata.make_loader(data, config.recipe.build(data), batching.device_batch, workers)
    loaded = loader.steps((steps + 3) * batching.accumulation)
    batches: Iterator[rrdata.Batch] = iter(watch.timing("loading", loaded.__next__), None)

    def mark_the_layers(_: object, __: object, outputs: Outputs) -> None:
        # Autograd goes back in order, so it reaches the network's last output when the losses are done.
        outputs.deltas.register_hook(lambda _: watch.switch(LAYERS[1]) and None)

    model.register_forward_hook(mark_the_layers)
    model.forward = watch.timing(LAYERS[0], model.forward)
    model.propose = watch.timing("proposals", model.propose)
    with mock.patch.object(torch.Tensor, "backward", watch.timing("losses", torch.Tensor.backward)):
        for step in range(-3, steps):
            watch.switch("optimiser, average and the rest")
            if step == 0:
                watch.seconds.clear()
            take(5 * steps + step, batches)
    watch.switch("")
    total = watch.seconds.total()
    print(f"{1000 * total / steps:.0f} ms a step; threads: {torch.get_num_threads()}")
    outside = total - sum(watch.seconds[part] for part in LAYERS)
    for part, seconds in [*watch.seconds.most_common(), ("all outside the layers", outside)]:
        print(f"  {part:34}{1000 * seconds / steps:7.1f} ms{seconds / total:7.1%}")


if __name__ == "__main__":
    main()
