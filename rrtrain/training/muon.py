"""Muon (Jordan et al., 2024) for the hidden layers' weights, and AdamW for the rest, as one optimiser.

timm's Muon does not serve: it launches a dozen operations for each matrix, is not fused with AdamW, makes the
host wait for the loss scaler, and could not load the state that released checkpoints hold. torch's takes no
convolutions, and is newer than the oldest torch that we run on.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_NARROWEST = 32  # leaves stems, depthwise kernels and most output layers to AdamW
_QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 3  # `tiny` learns as well as with the usual five
_ADAM_RMS = 0.2  # of a typical AdamW update, so that one rate serves both


def orthogonalised(matrices: Tensor) -> Tensor:
    """(B, M, N) with their larger singular values brought near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _QUINTIC
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x


def orthogonalised_together(stacks: list[Tensor], dtype: torch.dtype) -> list[Tensor]:
    """`orthogonalised` in one call, for stacks of matrices whose shorter sides are equal."""
    if len(stacks) == 1:
        return [orthogonalised(stacks[0].to(dtype))]
    counts, side = [len(stack) for stack in stacks], min(stacks[0].shape[1:])
    longest = max(max(stack.shape[1:]) for stack in stacks)

    def places(batch: Tensor) -> list[Tensor]:
        return [
            (part if stack.shape[1] == side else part.mT)[:, : stack.shape[1], : stack.shape[2]]
            for part, stack in zip(batch.split(counts), stacks, strict=True)
        ]

    padded = stacks[0].new_zeros((sum(counts), side, longest), dtype=dtype)  # zero columns change nothing
    for place, stack in zip(places(padded), stacks, strict=True):
        place.copy_(stack)
    return places(orthogonalised(padded))


class MuonAdamW(torch.optim.AdamW):
    """The optimiser.

    Args:
        parameters: all that is trained.
        weight_decay: for all but biases and norms.
        muon: if false, it is plain AdamW.
        dtype: what Muon computes in.
        pad: do more arithmetic in fewer operations, as suits a GPU.
    """

    def __init__(
        self,
        parameters: list[nn.Parameter],
        weight_decay: float,
        muon: bool,
        dtype: torch.dtype,
        pad: bool = False,
    ) -> None:
        groups: list[dict[str, Any]] = [
            {"params": [], "weight_decay": decay} for decay in (0, weight_decay, weight_decay)
        ]
        for parameter in parameters:
            is_hidden = parameter.ndim in (2, 4) and min(parameter.shape[:2]) >= _NARROWEST
            groups[2 if muon and is_hidden else int(parameter.ndim > 1)]["params"].append(parameter)
        super().__init__(groups, fused=True)
        self._dtype, self._pad = dtype, pad

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        if self.param_groups[-1]["params"]:
            self._muon_step(self.param_groups[-1])
        super().step()

    def _muon_step(self, group: dict[str, Any]) -> None:
        # GradScaler sets this flag when fp16 gradients overflow. As a factor, it needs no host sync.
        overflowed = getattr(self, "found_inf", None)
        finite = None if overflowed is None else overflowed == 0
        rate = group["lr"] if finite is None else finite.float() * group["lr"]
        weights, directions = defaultdict(list), defaultdict(list)
        for parameter, direction in zip(
            group["params"], self._look_ahead(group["params"], finite), strict=True
        ):
            weights[parameter.shape].append(_channels_last(parameter))
            directions[parameter.shape].append(_channels_last(direction))
        updates = {shape: torch.stack(alike) for shape, alike in directions.items()}

        batches: dict[Hashable, list[Tensor]] = defaultdict(list)
        for shape, stack in updates.items():
            matrices = stack.view(len(stack), shape[0], -1)
            batches[min(matrices.shape[1:]) if self._pad else shape].append(matrices)
        for stacks in batches.values():
            for matrices, result in zip(stacks, orthogonalised_together(stacks, self._dtype), strict=True):
                torch.mul(result, rate * (_ADAM_RMS * max(result.shape[1:]) ** 0.5), out=matrices)

        # The foreach functions are documented, and have no name without the underscore.
        every_weight = [weight for alike in weights.values() for weight in alike]
        torch._foreach_mul_(every_weight, 1 - rate * group["weight_decay"])
        torch._foreach_sub_(every_weight, [update for stack in updates.values() for update in stack.unbind()])

    def _look_ahead(self, parameters: list[Any], finite: Tensor | None) -> list[Tensor]:
        """Nesterov's directions. They use the gradients up, so that AdamW skips these parameters."""
        gradients, momenta = [], []
        for parameter in parameters:
            state = self.state[parameter]
            if not state:  # AdamW loads no state without a step
                state.update(momentum=torch.zeros_like(parameter), step=0)
            momenta.append(state["momentum"])
            gradients.append(parameter.grad if finite is None else parameter.grad.where(finite, momenta[-1]))
            parameter.grad = None
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)
        return gradients


def _channels_last(weights: Tensor) -> Tensor:
    """A view in the order in which they lie in memory."""
    return weights.movedim(1, -1)
