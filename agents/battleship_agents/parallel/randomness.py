"""Seeding the generators that policies draw from, so that a chunk of games plays alike wherever it is played."""

import hashlib
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import numpy as np

Generator: TypeAlias = Any  # NumPy's, random's or torch's
# Seeded like `random`'s own, and used in its place on a Dask worker, whose other threads draw from that one.
UNSHARED_RANDOM = random.Random()


def global_generators() -> list[Generator]:
    """Those behind `random.random`, `numpy.random.random` and, once it is imported, `torch.rand`."""
    torch = sys.modules.get("torch")
    return [random._inst, np.random.mtrand._rand, *([torch.default_generator] if torch else [])]


@contextmanager
def seeded(own_generators: Iterable[Generator], seed: int) -> Iterator[None]:
    """The global generators start from the seed; a policy's own from that and their state. All are put back after."""
    with ExitStack() as stack:
        for generator in {id(each): each for each in own_generators}.values():
            _reseed(generator, seed, stack, mix_in_state=True)
        if torch := sys.modules.get("torch"):
            _keep_accelerators(torch, stack)
        for generator in (*global_generators(), UNSHARED_RANDOM):
            _reseed(generator, seed, stack, mix_in_state=False)
        if torch:
            torch.manual_seed(torch.initial_seed())  # from the CPU to every device, also one that is not yet in use
        yield


def _keep_accelerators(torch: Any, undo: ExitStack) -> None:
    """Reading a GPU's state would start it, so one that is not in use only gets the caller's seed back."""
    kind = torch.get_device_module()
    if kind is not torch.cpu and getattr(kind, "is_initialized", kind.is_available)():
        for device in range(kind.device_count()):
            undo.callback(kind.set_rng_state, kind.get_rng_state(device), device)
    undo.callback(torch.set_rng_state, torch.get_rng_state())
    undo.callback(torch.manual_seed, torch.initial_seed())


def _reseed(generator: Generator, seed: int, undo: ExitStack, mix_in_state: bool) -> None:
    def derived(state: object) -> int:
        return int.from_bytes(hashlib.sha256(repr((seed, mix_in_state and state)).encode()).digest()[:8])

    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        undo.callback(setattr, bits, "state", bits.state)
        bits.state = type(bits)(derived(bits.random_raw(2).tolist())).state
    elif isinstance(generator, np.random.RandomState):
        undo.callback(generator.set_state, generator.get_state(legacy=False))
        generator.seed(divmod(derived(generator.bytes(16)), 2**32))
    elif isinstance(generator, random.Random):
        undo.callback(generator.setstate, generator.getstate())
        generator.seed(derived(generator.getrandbits(128)))
    else:
        undo.callback(generator.set_state, generator.get_state())
        generator.manual_seed(derived(generator.initial_seed()))


def is_generator(value: object) -> bool:
    torch = sys.modules.get("torch")
    kinds = (np.random.Generator, np.random.RandomState, random.Random, *([torch.Generator] if torch else []))
    return issubclass(type(value), kinds) and not isinstance(value, random.SystemRandom)
