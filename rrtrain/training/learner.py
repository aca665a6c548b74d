"""The model with its optimiser and moving average: one step of learning, and the state to resume from."""

import copy
import inspect
import math
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from timm.layers.norm_act import convert_sync_batchnorm
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import get_ema_multi_avg_fn

from rrdata.loading import Batch
from rrtrain.checkpoints import Weights
from rrtrain.config import Config
from rrtrain.model import LOSSES, Outputs, RRNet, box_targets, rrnet_losses
from rrtrain.runtime import Ranks, hardware
from rrtrain.training import schedule
from rrtrain.training.batching import Batching
from rrtrain.training.muon import MuonAdamW

MEASURES = (*LOSSES, "loss", "overflows")


class StepResult(NamedTuple):
    measures: Tensor  # in the order of MEASURES, on the device; "overflows" is 1 for non-finite gradients
    lr: float
    batch: Batch  # the last of the step
    outputs: Outputs


class Learner:
    def __init__(self, model: RRNet, config: Config, batching: Batching, steps: int, ranks: Ranks) -> None:
        self.config, self.batching, self.steps, self.ranks = config, batching, steps, ranks
        device, on_gpu = ranks.device, ranks.device.type == "cuda"
        if not on_gpu:
            hardware.keep_freed_memory()
        self.precision = hardware.choose_precision(config.run.precision, device)
        self.model = model.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        ranks.copy_from_leader(model.state_dict().values())
        # Validation runs on this plain copy, so its ever-changing shapes never meet the compiler.
        self._average = copy.deepcopy(model).eval().requires_grad_(False)

        self.synced = config.train.sync_batch_norm and on_gpu and ranks.size > 1
        if self.synced:
            convert_sync_batchnorm(model)  # timm's, since torch's drops the activation of a fused norm
        wanted = hardware.can_compile(device) if config.run.compile == "auto" else config.run.compile
        self.compiled = wanted and not self.synced  # SyncBatchNorm breaks the graph
        self._targets, self._losses = box_targets, rrnet_losses
        if self.compiled:
            model.dense.compile(dynamic=False)
            model.refine.compile(dynamic=False)
            # These are hundreds of tiny operations. Each is compiled again once the number of objects varies.
            self._targets, self._losses = torch.compile(box_targets), torch.compile(rrnet_losses)
            for head in model.offsets:
                head.compile()
        self._parallel = _data_parallel(model) if ranks.size > 1 else None

        self._trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        muon, half = config.train.optimizer == "muon", self.precision == "bf16"
        self.optimizer = MuonAdamW(
            self._trained,
            config.train.weight_decay,
            muon,
            torch.bfloat16 if half else torch.float32,
            pad=on_gpu,
        )
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.precision == "fp16")
        self._loss_weights = torch.tensor(
            [[1, config.train.size_weight, 1, on] for on in (0, 1)], device=device
        )
        self._live, self._averaged = (
            [tensor for tensor in each.state_dict().values() if tensor.is_floating_point()]
            for each in (model, self._average)
        )

    def step(self, step: int, batches: Iterator[Batch]) -> StepResult:
        """Take the step numbered from 0. Only NMS, and any SyncBatchNorm, wait for the device."""
        settings, parts = self.config.train, self.batching.accumulation
        lr = self.batching.lr * schedule.rate_factor(settings, step, self.steps)
        for group in self.optimizer.param_groups:
            group["lr"] = lr
        # Stage 2 always runs, at first with weight 0, so that every rank has every gradient on every step.
        weights = self._loss_weights[int(schedule.refines(settings, step, self.steps))]
        losses = torch.zeros_like(weights)
        for part in range(parts):
            batch = next(batches)
            boxes = self._targets(batch, settings.box_reach)
            with self._parallel.no_sync() if self._parallel and part < parts - 1 else nullcontext():
                with hardware.autocast(self.ranks.device, self.precision):
                    outputs = (self._parallel or self.model)(batch.images, boxes.cells)
                own = (
                    self._losses(
                        outputs,
                        batch,
                        boxes,
                        self.model.log_sizes,
                        settings.refine_beta,
                        settings.mask_unlabelled,
                    )
                    / parts
                )
                self.scaler.scale((own * weights).sum()).backward()
            losses += own.detach()

        self.scaler.unscale_(self.optimizer)
        norm = nn.utils.get_total_norm([p.grad for p in self._trained if p.grad is not None])
        if settings.max_grad_norm:
            nn.utils.clip_grads_with_norm_(self._trained, settings.max_grad_norm, norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        if settings.ema:
            get_ema_multi_avg_fn(schedule.average_decay(settings, step))(self._averaged, self._live, None)
        summary = torch.stack([(losses * weights).sum(), (~norm.isfinite()).float()])
        return StepResult(torch.cat([losses, summary]), lr, batch, outputs)

    def is_finite(self) -> bool:
        return math.isfinite(nn.utils.get_total_norm(self._live))

    def inference_model(self) -> RRNet:
        """The moving average, or else the current weights, the same on every rank. All ranks must call it."""
        if not self.config.train.ema:
            self._average.load_state_dict(self.model.state_dict())
        self.ranks.copy_from_leader(self._average.buffers())
        return self._average.train().eval()  # some backbones cache values until they next train

    def state(self) -> tuple[Weights, dict[str, Any]]:
        """The inference weights and the training state. Without an average they share their tensors."""
        live = self.model.state_dict()
        training = {
            "model": live,
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
        }
        return self._average.state_dict() if self.config.train.ema else live, training

    def restore(self, weights: Weights, training: dict[str, Any]) -> None:
        self._average.load_state_dict(weights)
        self.model.load_state_dict(training["model"])
        # A copy, or the optimiser would go on using the mapped file.
        self.optimizer.load_state_dict(copy.deepcopy(training["optimizer"]))
        if training["scaler"]:
            self.scaler.load_state_dict(training["scaler"])


def _data_parallel(model: RRNet) -> DistributedDataParallel:
    """Each rank keeps its own BatchNorm statistics until validation, which saves a broadcast a step."""
    renamed = "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters
    option: dict[str, Any] = {"forward_sync_buffers" if renamed else "broadcast_buffers": False}
    return DistributedDataParallel(model, **option)
