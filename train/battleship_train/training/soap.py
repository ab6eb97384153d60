"""SOAP (Vyas and others, 2024): Adam along the principal axes of each matrix's gradients. Torch does not have it."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from battleship_env import UserError

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.99, 1e-7
_LONGEST_SIDE = 2048
_STEPS_BETWEEN_AXES = 32  # and fewer at first


class Soap(torch.optim.Optimizer):
    """For small networks: it keeps a square matrix for each side of each weight. A vector is a matrix of one column."""

    def __init__(self, named_parameters: Iterable[tuple[str, Tensor]]) -> None:
        super().__init__(named_parameters, {"lr": 0.0})
        for name, weight in zip(self.param_groups[0]["param_names"], self.param_groups[0]["params"], strict=True):
            if weight.requires_grad and (side := max(_as_matrix(weight).shape)) > _LONGEST_SIDE:
                raise UserError(f'soap is for small networks, and {name} has a side of {side}: use optimiser = "adam"')

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                direction = _direction(_as_matrix(weight.grad), self.state[weight])
                weight.sub_(direction.reshape_as(weight), alpha=group["lr"])


def _as_matrix(tensor: Tensor) -> Tensor:
    return torch.atleast_2d(tensor.unsqueeze(-1)).flatten(1)


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), squares=torch.zeros_like(gradient))
        state.update(rows=torch.zeros_like(gradient @ gradient.T), columns=torch.zeros_like(gradient.T @ gradient))
    step = int(state["step"].add_(1))
    for side, matrix in (("rows", gradient), ("columns", gradient.T)):
        state[side].addmm_(matrix, matrix.T, beta=_MEMORY)
        if step % _STEPS_BETWEEN_AXES == 0 or step.bit_count() == 1:
            products = state[side].cpu().double().nan_to_num(0, 0, 0)  # a run that diverges is told so elsewhere
            state[f"{side}_axes"] = torch.linalg.eigh(products)[1].to(gradient).contiguous()
    left, right = state["rows_axes"], state["columns_axes"]
    mean, turned = state["mean"].lerp_(gradient, 1 - _MOMENTUM), left.T @ gradient @ right
    size = (state["squares"].lerp_(turned.square_(), 1 - _MEMORY) / (1 - _MEMORY**step)).sqrt_().add_(_EPSILON)
    return left @ (left.T @ mean @ right).div_(size) @ right.T
