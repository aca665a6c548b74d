"""How many operations a training step dispatches outside the dense network, which on a GPU are its launches.

The step is set up as on a GPU but runs on the CPU, with a stand-in for the dense network. Views launch
nothing and are not counted. The kernels that torch.compile generates are counted apart.
"""

from collections import Counter
from unittest import mock

import click
import numpy as np
import torch
from torch._inductor import metrics
from torch.utils._python_dispatch import TorchDispatchMode

import rrdata
from rrdata.sample import VISDRONE_CLASSES
from rrtrain.config import Config, resolve
from rrtrain.model import RRNet
from rrtrain.runtime import Ranks
from rrtrain.training.batching import Batching
from rrtrain.training.learner import Learner

MOST_FOR_BASE = 350


class Count(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.by_part, self.part = Counter(), "the rest"

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or torch would run the compiled parts eagerly

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.by_part[self.part] += not operation.is_view
        return operation(*arguments, **(options or {}))


def count(config: Config, compiled: bool) -> Counter:
    """The operations of a step with two images, by part."""
    model, counter = RRNet(len(VISDRONE_CLASSES), config.model, config.proposals), Count()
    config = config.model_copy(
        update={"run": config.run.model_copy(update={"compile": compiled, "precision": "bf16"})}
    )
    with mock.patch.object(model.dense, "compile"):
        learner = Learner(model, config, Batching(1, 2, 1, config.train.lr), 10, Ranks(torch.device("cpu")))
    learner.optimizer._pad = True
    learner.optimizer.register_step_pre_hook(lambda *_: setattr(counter, "part", "optimiser"))
    learner.optimizer.register_step_post_hook(lambda *_: setattr(counter, "part", "the rest"))
    sample = rrdata.Sample(
        np.zeros((128, 128, 3), np.uint8), [[9, 9, 40, 30]] * 3, [0] * 3, classes=VISDRONE_CLASSES
    )
    batch = rrdata.collate([sample] * 2)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        stacks = model.dense(model.dense.backbone.normalize(batch.images))
    leaves = [tensor.requires_grad_() for stack in stacks for tensor in stack]
    model.dense.forward = lambda _: stacks

    def step(number: int) -> None:
        for leaf in leaves:
            leaf.grad = None
        for parameter in model.dense.parameters():
            parameter.grad = torch.ones_like(parameter)
        counter.by_part.clear()
        with counter:
            learner.step(number, iter([batch]))

    step(0)  # it compiles, and makes the optimiser's state
    step(1)
    return counter.by_part


@click.command(help=__doc__)
@click.option("--preset", default="base", show_default=True)
def main(preset: str) -> None:
    config = resolve({"model.pretrained": False}, preset)
    for compiled in (False, True):
        parts = count(config, compiled)
        details = ", ".join(f"{part} {number}" for part, number in parts.items())
        print(f"{'compiled' if compiled else 'eager':10}{parts.total():5} ({details})", flush=True)
    print(f"and {metrics.generated_kernel_count} generated kernels")
    if preset == "base" and parts.total() >= MOST_FOR_BASE:
        raise SystemExit(f"that is not under {MOST_FOR_BASE}")


if __name__ == "__main__":
    main()
