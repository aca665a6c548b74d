"""Muon (Jordan et al., 2024) for the hidden layers' weights, and AdamW for the rest, as one optimiser.

torch's own Muon takes no convolutions, and is newer than the oldest torch that we run on.
"""

from collections import defaultdict
from typing import Any, cast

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


class MuonAdamW(torch.optim.AdamW):
    """With `muon` off it is plain AdamW. Muon computes in `dtype`. Biases and norms have no weight decay."""

    def __init__(
        self, parameters: list[nn.Parameter], weight_decay: float, muon: bool, dtype: torch.dtype
    ) -> None:
        groups: list[dict[str, Any]] = [
            {"params": [], "weight_decay": decay} for decay in (0, weight_decay, weight_decay)
        ]
        for parameter in parameters:
            is_hidden = parameter.ndim in (2, 4) and min(parameter.shape[:2]) >= _NARROWEST
            groups[2 if muon and is_hidden else int(parameter.ndim > 1)]["params"].append(parameter)
        super().__init__(groups, fused=True)
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group, by_shape = self.param_groups[-1], defaultdict(list)
        for parameter in group["params"]:
            by_shape[parameter.shape].append(parameter)
        # GradScaler sets this flag when fp16 gradients overflow. As a factor, it needs no host sync.
        overflowed = getattr(self, "found_inf", None)
        proceed = 1.0 if overflowed is None else (overflowed == 0).float()
        for parameters in by_shape.values():
            ahead = torch.stack([self._look_ahead(parameter, proceed) for parameter in parameters])
            rate, size = proceed * group["lr"], _ADAM_RMS * max(ahead.shape[1:]) ** 0.5
            for parameter, update in zip(parameters, orthogonalised(ahead), strict=True):
                rows = _channels_last(parameter)
                rows.mul_(1 - rate * group["weight_decay"]).sub_(update.reshape(rows.shape) * (rate * size))
        super().step()

    def _look_ahead(self, parameter: Tensor, proceed: Tensor | float) -> Tensor:
        """Nesterov's direction, as a matrix. It uses the gradient up, so that AdamW skips the parameter."""
        gradient, parameter.grad = cast(Tensor, parameter.grad), None
        state = self.state[parameter]
        if not state:
            state.update(momentum=torch.zeros_like(parameter), step=0)  # AdamW loads no state without a step
        if isinstance(proceed, Tensor):
            gradient = gradient.where(proceed > 0, state["momentum"])
        state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        return _channels_last(gradient.lerp(state["momentum"], _MOMENTUM)).flatten(1).to(self._dtype)


def _channels_last(weights: Tensor) -> Tensor:
    """A view in the order in which they lie in memory."""
    return weights.movedim(1, -1)
