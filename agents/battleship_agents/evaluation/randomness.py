"""Seeding the generators that policies draw from, so that a chunk of games plays alike wherever it is played."""

import functools
import hashlib
import inspect
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import numpy as np

from battleship_agents.adapters.importing import is_users_file

Generator: TypeAlias = Any  # NumPy's, random's or torch's
_DEEPEST = 6  # steps from a policy, through attributes, closures and globals
_LONGEST_LIST = 32
# Seeded like `random`'s own, and used in its place on a Dask worker, whose other threads draw from that one.
UNSHARED_RANDOM = random.Random()


def generators_of(policy: object) -> list[Generator]:
    """The generators that a policy holds, or that its code names."""
    found, seen, layer = [], {id(policy): policy}, [policy]
    for _ in range(_DEEPEST):
        reached = {id(each): each for holder in layer for each in _held_by(holder) if id(each) not in seen}
        seen |= reached
        found += [each for each in reached.values() if _is_generator(each)]
        layer = [each for each in reached.values() if not _is_generator(each)]
    return found


def global_generators() -> list[Generator]:
    """Those behind `random.random`, `numpy.random.random` and, once it is imported, `torch.rand`."""
    torch = sys.modules.get("torch")
    return [random._inst, np.random.mtrand._rand, *([torch.default_generator] if torch else [])]


@contextmanager
def seeded(own_generators: Iterable[Generator], seed: int) -> Iterator[None]:
    """The global generators start from the seed; a policy's own from that and their state. All are put back after."""
    with ExitStack() as stack:
        for generator in {id(each): each for each in own_generators}.values():
            stack.enter_context(_reseeded(generator, seed, mix_in_state=True))
        for generator in (*global_generators(), UNSHARED_RANDOM):
            stack.enter_context(_reseeded(generator, seed, mix_in_state=False))
        yield


@contextmanager
def _reseeded(generator: Generator, seed: int, mix_in_state: bool) -> Iterator[None]:
    def derived(state: object) -> int:
        return int.from_bytes(hashlib.sha256(repr((seed, mix_in_state and state)).encode()).digest()[:8])

    with ExitStack() as stack:
        if isinstance(generator, np.random.Generator):
            bits = generator.bit_generator
            stack.callback(setattr, bits, "state", bits.state)
            bits.state = type(bits)(derived(bits.random_raw(2).tolist())).state
        elif isinstance(generator, np.random.RandomState):
            stack.callback(generator.set_state, generator.get_state(legacy=False))
            generator.seed(divmod(derived(generator.bytes(16)), 2**32))
        elif isinstance(generator, random.Random):
            stack.callback(generator.setstate, generator.getstate())
            generator.seed(derived(generator.getrandbits(128)))
        else:
            stack.callback(generator.set_state, generator.get_state())
            generator.manual_seed(derived(generator.initial_seed()))
        yield


def _is_generator(value: object) -> bool:
    torch = sys.modules.get("torch")
    kinds = (np.random.Generator, np.random.RandomState, random.Random, *([torch.Generator] if torch else []))
    return issubclass(type(value), kinds) and not isinstance(value, random.SystemRandom)


def _held_by(holder: Any) -> list[object]:
    if inspect.isfunction(holder):
        if not is_users_file(holder.__code__.co_filename):
            return []
        named = [holder.__globals__.get(name) for name in _names_in(holder.__code__)]
        cells = [cell.cell_contents for cell in holder.__closure__ or () if "empty>" not in repr(cell)]
        return [*named, *cells, *(holder.__defaults__ or ()), *(holder.__kwdefaults__ or {}).values()]
    if inspect.ismethod(holder):
        return [holder.__self__, holder.__func__]
    if inspect.isbuiltin(holder):
        return [holder.__self__]
    if isinstance(holder, functools.partial):
        return [holder.func, *holder.args, *holder.keywords.values()]
    if isinstance(holder, list | tuple | dict):
        values = holder.values() if isinstance(holder, dict) else holder
        return list(values) if len(values) <= _LONGEST_LIST else []
    if inspect.ismodule(holder) and not is_users_file(vars(holder).get("__file__") or "<frozen>"):
        return []
    kinds = (holder if inspect.isclass(holder) else type(holder)).__mro__
    return [*getattr(holder, "__dict__", {}).values(), *(kind for kind in kinds if _is_users_class(kind))]


def _is_users_class(kind: type) -> bool:
    return any(inspect.isfunction(each) and is_users_file(each.__code__.co_filename) for each in vars(kind).values())


def _names_in(code: Any) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if inspect.iscode(inner) for name in _names_in(inner))]
