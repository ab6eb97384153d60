"""SOAP (Vyas and others, 2024): Adam along the principal axes of each matrix's gradients. Torch does not have it."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.99, 1e-7
_STEPS_BETWEEN_AXES = 32  # and fewer at first


class Soap(torch.optim.Optimizer):
    """For small networks: it keeps a square matrix for each side of each weight. A vector is a matrix of one column."""

    def __init__(self, named_parameters: Iterable[tuple[str, Tensor]]) -> None:
        super().__init__(named_parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                direction = _direction(weight.grad.reshape(len(weight), -1), self.state[weight])
                weight.sub_(direction.view_as(weight), alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), squares=torch.zeros_like(gradient))
        state.update(rows=torch.zeros_like(gradient @ gradient.T), columns=torch.zeros_like(gradient.T @ gradient))
    step = int(state["step"].add_(1))
    for side, matrix in (("rows", gradient), ("columns", gradient.T)):
        state[side].addmm_(matrix, matrix.T, beta=_MEMORY)
        if step % _STEPS_BETWEEN_AXES == 0 or step.bit_count() == 1:
            state[f"{side}_axes"] = torch.linalg.eigh(state[side].cpu().double())[1].to(gradient).contiguous()
    left, right = state["rows_axes"], state["columns_axes"]
    mean, turned = state["mean"].lerp_(gradient, 1 - _MOMENTUM), left.T @ gradient @ right
    size = (state["squares"].lerp_(turned.square_(), 1 - _MEMORY) / (1 - _MEMORY**step)).sqrt_().add_(_EPSILON)
    return left @ (left.T @ mean @ right).div_(size) @ right.T  # type: ignore[no-any-return]
