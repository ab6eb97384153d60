"""Cells named as on paper: column letter, row number, A1 top left."""

from string import ascii_uppercase


def column_name(column: int) -> str:
    return ascii_uppercase[column]


def cell_name(row: int, column: int) -> str:
    return f"{column_name(column)}{row + 1}"
