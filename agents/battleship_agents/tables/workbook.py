"""An xlsx workbook as cells."""

import io
import re
import warnings
import zipfile
from typing import Any

from battleship_agents.tables.cells import Row, Sheet, is_figure, span_in, tidy
from battleship_env.checks import UserError, one_of, require_extra
from battleship_env.files.reading import MB

MAX_WORKBOOK_BYTES = 16 * MB  # pictures included
_MAX_XML_BYTES = 2 * MB
_MAX_MERGED_CELLS = 10**5
_MAX_ROWS, _MAX_COLUMNS = 500, 100
_MERGED = re.compile(rb"<(?:\w+:)?(?:mergeCell|hyperlink) [^<>]{0,200}?ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")


class _TooLargeError(Exception):
    pass


def read_workbook(content: bytes, name: str | None, file: str) -> Sheet:
    """The sheet of this name, or else the only visible one that looks like a table."""
    require_extra("xlsx", f"reading {file}")
    try:
        _check_size(content)
        with warnings.catch_warnings(action="ignore"):  # openpyxl remarks on the styles and extensions that it skips
            values, formulas = _load(content, data_only=True), _load(content, data_only=False)
        wanted = [each for each in values.worksheets if name is not None or each.sheet_state == "visible"]
        sheets = {each.title: _cells(each, formulas[each.title]) for each in wanted}
    except _TooLargeError:
        raise UserError("the workbook is too large: copy the table into one of its own") from None
    except Exception:  # a damaged archive can fail in any of the zip, XML and spreadsheet libraries
        raise UserError("it is damaged, or not an xlsx workbook: save the table as CSV or xlsx") from None
    if name is not None:
        return sheets[one_of("sheet", name, sheets)]
    figures = {
        title: sum(is_figure(cell) for row in sheet.rows for cell in row.cells) for title, sheet in sheets.items()
    }
    tables = [title for title, count in figures.items() if 10 * count >= max(figures.values())]
    if len(tables) > 1 and any(figures.values()):
        raise UserError(
            f"the sheets {', '.join(map(repr, tables))} could each be the table: keep one, or name them in a chain"
        )
    return sheets[tables[0]] if tables else Sheet([])


def _check_size(content: bytes) -> None:
    """openpyxl would unpack all of a small archive, and make an object for each cell of a merged range."""
    from openpyxl.worksheet.cell_range import CellRange

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > _MAX_XML_BYTES:
            raise _TooLargeError
        sizes = [CellRange(cells.decode()).size for part in parts for cells in _MERGED.findall(archive.read(part))]
    if sum(size["rows"] * size["columns"] for size in sizes) > _MAX_MERGED_CELLS:
        raise _TooLargeError


def _load(content: bytes, data_only: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(content), data_only=data_only, keep_links=False)


def _cells(values: Any, formulas: Any) -> Sheet:
    bounds = {"max_row": min(values.max_row, _MAX_ROWS), "max_col": min(values.max_column, _MAX_COLUMNS)}
    pairs = zip(values.iter_rows(**bounds), formulas.iter_rows(**bounds), strict=True)
    rows = [Row(number, list(map(_text, *pair))) for number, pair in enumerate(pairs, 1)]
    for merged in values.merged_cells.ranges:
        covered = [(row - 1, column - 1) for row, column in merged.cells if row <= len(rows) and column <= _MAX_COLUMNS]
        # A number that spans several cells is shared by them. A title stays in its first.
        if covered and span_in(shared := rows[covered[0][0]].at(covered[0][1])):
            for row, column in covered:
                rows[row].cells[column] = shared
    return Sheet(rows)


def _text(cell: Any, formula: Any) -> str:
    if cell.value is None:
        # A formula that gave an empty string is saved as text. One never worked out is saved as a missing number.
        never_worked_out = formula.data_type == "f" and cell.data_type == "n"
        return str(getattr(formula.value, "text", formula.value)) if never_worked_out else ""
    return tidy(str(cell.value).removesuffix(" 00:00:00"))
