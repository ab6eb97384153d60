"""How training uses torch: the device, the threads, seeds, running out of memory, and a gradient step."""

import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from battleship_env import UserError
from battleship_train.recipe import Recipe
from battleship_train.training.soap import Soap

# Torch raises a plain RuntimeError, in words that depend on the device and the system.
_OUT_OF_MEMORY = re.compile(r"can't allocate memory|not enough memory|out of memory|bad_alloc|create a primitive$")


def choose_device(name: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device("cuda" if available["cuda"] else "cpu")
    kind, _, number = name.partition(":")
    if not available[kind] or (number and int(number) >= torch.cuda.device_count()):
        raise UserError(f"torch finds no device {name!r} here: choose auto or cpu, or install a build of torch for it")
    return torch.device(name)


@contextmanager
def torch_settings(recipe: Recipe) -> Iterator[None]:
    """For the length of a run. If memory runs out, the error says what to lower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(recipe.threads)
    torch.set_flush_denormal(True)  # a confident policy's tiny gradients otherwise slow a CPU by half
    try:
        yield
    except (RuntimeError, MemoryError, UserError) as error:
        cause = error.__cause__ if isinstance(error, UserError) else error  # a user's network is explained already
        if not isinstance(cause, MemoryError) and not _OUT_OF_MEMORY.search(str(cause)):
            raise
        sizes = (f"{name} ({getattr(recipe, name)})" for name in ("envs", "rollout_steps", "minibatch", "channels"))
        raise MemoryError(f"start a new run with less of {', '.join(sizes)}") from None
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)


def seed_globals(recipe: Recipe, steps_done: int) -> None:
    """A user's code may draw from these generators. Each rollout seeds them anew, so no checkpoint need hold them."""
    random.seed(f"{recipe.seed} {steps_done}")
    np.random.seed(random.getrandbits(32))  # noqa: NPY002


def make_optimiser(name: str, module: torch.nn.Module, **for_adam: Any) -> torch.optim.Optimizer:
    weights = module.named_parameters()
    return Soap(weights) if name == "soap" else torch.optim.Adam(weights, **for_adam)


def gradient_step(optimiser: torch.optim.Optimizer, loss: torch.Tensor, rate: float, max_grad_norm: float = 0) -> None:
    (group,) = optimiser.param_groups
    group["lr"] = rate
    optimiser.zero_grad()
    loss.backward()
    if max_grad_norm:
        torch.nn.utils.clip_grad_norm_(group["params"], max_grad_norm)
    optimiser.step()
