"""Showing our objects in a notebook. The modules that draw them register with `as_html`, so no class imports those."""

from functools import singledispatch


@singledispatch
def as_html(value: object) -> str | None:
    """None leaves the notebook to show it as text."""
    return None


class Displayed:
    def _repr_html_(self) -> str | None:
        return as_html(self)
