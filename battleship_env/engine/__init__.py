"""The rules as Numba kernels over plain arrays: no I/O, and no random state outside a game."""
