"""Torch's Adam without its `Optimizer` class, which imports torch's compiler: that took a tenth of a short run."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

_MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Adam:
    """`rate` is the learning rate. `state` has each parameter's moments, under its name and then theirs."""

    def __init__(self, module: nn.Module, fused: bool, eps: float = 1e-8, largest_gradient: float = 0) -> None:
        self._parameters = dict(module.named_parameters())
        self._fused, self._eps, self._largest = fused, eps, largest_gradient
        self.rate = 0.0
        self.state: dict[str, Tensor] = {}

    def descend(self, loss: Tensor) -> None:
        """One step, for the parameters that the loss depends on."""
        for parameter in self._parameters.values():
            parameter.grad = None
        loss.backward()
        moved = {name: each for name, each in self._parameters.items() if each.grad is not None}
        if self._largest:
            nn.utils.clip_grad_norm_(moved.values(), self._largest, foreach=True)
        for name, each in moved.items():
            if f"{name}/step" not in self.state:
                zeros = torch.zeros_like(each), torch.zeros_like(each), torch.zeros(())
                self.restore({f"{name}/{moment}": tensor for moment, tensor in zip(_MOMENTS, zeros, strict=True)})
        means, squares, steps = ([self.state[f"{name}/{moment}"] for name in moved] for moment in _MOMENTS)
        with torch.no_grad():
            adam(
                list(moved.values()),
                [each.grad for each in moved.values() if each.grad is not None],
                means,
                squares,
                [],
                steps,
                fused=self._fused or None,
                has_complex=any(each.is_complex() for each in moved.values()),
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=0.0,
                eps=self._eps,
                maximize=False,
            )

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for key, tensor in state.items():
            name, _, moment = key.rpartition("/")
            parameter = self._parameters[name]
            if moment == "step":
                self.state[key] = tensor.to(parameter.device if self._fused else "cpu", copy=True)
            else:
                self.state[key] = torch.empty_like(parameter).copy_(tensor)
