"""Reading users' tables from delimited text and xlsx files."""

import math
import re
from collections.abc import Callable, Collection
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.read_errors import wrap_read_errors
from cortexfit.io.table_cells import MISSING
from cortexfit.io.table_rows import TableRows, read_table_rows

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")

_HEADER_SEARCH_ROWS = 100
_SUMMARY_NAME = re.compile(r"(grand|group)?(total|sum|mean|average|avg|median)")


class TextTable:
    """The cells of a text or xlsx file, without titles, comments, or empty rows and columns.

    Parameters
    ----------
    file : Path
    matrix_widths : collection of int
        Column counts at which the table is a numeric matrix that may have no header. Its empty
        columns and sparse first rows are then missing values, and are retained. If this is empty,
        the table must have a header that is as long as every other row.
    sheet : str, optional
        The worksheet of an xlsx file. It is required if several have content.
    is_label_name : callable
        Tests whether the text of a column with this name will be read. It affects only the speed:
        the other numeric columns are parsed without creating a string for each cell.
    is_row_label : callable
        Tests whether a row with this first cell holds data, even if it is as short as a title.

    Attributes
    ----------
    cells : TableCells
        (n_rows, n_columns) strings, stripped of surrounding whitespace, and padded with "". Row 0
        is the header, if any.
    lines : (n_rows,) int array
        The line number of each row in the file, from 1.
    delimiter : str
        Empty for an xlsx file.
    """

    def __init__(
        self,
        file: Path,
        matrix_widths: Collection[int] = (),
        sheet: str | None = None,
        is_label_name: Callable[[str], bool] = lambda name: True,
        is_row_label: Callable[[str], bool] = lambda cell: False,
    ) -> None:
        self.file = file
        with wrap_read_errors(file, "Save it as CSV in UTF-8."):
            rows = _restore_commented_header(read_table_rows(file, sheet, is_label_name))
        self.delimiter = rows.delimiter
        head = rows.cells[: min(len(rows.head_widths), _HEADER_SEARCH_ROWS)]
        is_matrix = head.shape[1] in matrix_widths
        has_only_numbers = all(map(is_numeric, head[:2].flat))
        first_row = _find_first_row(head, is_matrix or has_only_numbers, is_row_label)
        self.cells = rows.cells.select_rows(slice(first_row, None))
        self.lines: np.ndarray = rows.lines[first_row:]
        if not matrix_widths:
            self._check_row_widths(header_width=rows.head_widths[first_row])
        if is_matrix:
            return
        column_mask = head[first_row:].astype(bool).any(axis=0)
        column_mask[~column_mask] = self.cells[:, ~column_mask].astype(bool).any(axis=0)
        if has_only_numbers:
            # Without a header, an empty column between others determines their positions.
            first_column, last_column = np.flatnonzero(column_mask)[[0, -1]]
            column_mask[first_column:last_column] = True
        if not column_mask.all():
            self.cells = self.cells.select_columns(column_mask)

    def find_column(self, *names: str) -> int | None:
        """Return the column index of the first of `names` that is in the header, or None.

        The comparison ignores letter case, whitespace and punctuation.
        """
        header = list(map(normalise_column_name, self.cells[0]))
        for name in map(normalise_column_name, names):
            if header.count(name) > 1:
                raise InputError(f"{self.file} has two columns named {name!r}. Remove one.")
            if name in header:
                return header.index(name)
        return None

    def require_column(self, *names: str) -> int:
        """Return the index that `find_column` finds for `names`, or raise InputError."""
        column_index = self.find_column(*names)
        if column_index is None:
            raise InputError(
                f"{self.file}, line {self.lines[0]}: no column {names[0]!r} among "
                f"{format_truncated_list(self.cells[0], 8)}. Add it to the header."
            )
        return column_index

    def filter_data_rows(self, keep_mask: np.ndarray) -> None:
        """Retain the header and the rows where the (n_rows - 1,) `keep_mask` is true, in place."""
        if keep_mask.all():
            return
        row_mask = np.r_[True, keep_mask]
        self.cells = self.cells.select_rows(row_mask)
        self.lines = self.lines[row_mask]

    def insert_header(self, header: list[str]) -> None:
        """Add a row above the first, with the same line number, in place."""
        self.cells = self.cells.prepend_row(header)
        self.lines = np.r_[self.lines[0], self.lines]

    def get_parsed_columns(self) -> dict[int, np.ndarray]:
        """Return the columns that are known to be numeric without reading their text, by index.

        Each is an (n_rows - 1,) float array. Only `parse_numbers` checks for ambiguous separators.
        """
        indices = np.flatnonzero(self.cells.is_number[-1])
        if not len(indices):
            return {}
        columns = self.cells.values.T[indices, 1:]
        head_count = int(self.cells.is_number[1:, indices[0]].argmax())
        codes, cells = pd.factorize(self.cells[1 : head_count + 1, indices].T.ravel())
        numbers = [math.inf if number is None else number for number in map(parse_number, cells)]
        columns[:, :head_count] = np.array(numbers)[codes].reshape(len(indices), head_count)
        is_valid = ~np.isinf(columns[:, :head_count]).any(axis=1)
        return dict(compress(zip(indices.tolist(), columns, strict=True), is_valid))

    def parse_numbers(
        self, first_row: int, columns: list[int] | slice, skip_mask: np.ndarray | None = None
    ) -> np.ndarray:
        """Parse `cells[first_row:, columns]` as a float array, with NaN for missing values.

        The rows where the (n_rows - first_row,) `skip_mask` is true are NaN, whatever their cells.

        Raises
        ------
        InputError
            If a cell is not a finite number, or has a separator that may be a thousands separator.
        """
        if isinstance(columns, list) and columns and (np.diff(columns) == 1).all():
            columns = slice(columns[0], columns[-1] + 1)  # which is indexed without a copy
        values = np.array(self.cells.values[first_row:, columns], order="C")
        is_text = np.logical_not(self.cells.is_number[first_row:, columns], order="C")
        has_parsed_numbers = not is_text.all()
        if skip_mask is not None:
            values[skip_mask] = np.nan
            is_text[skip_mask] = False
        text_indices = np.flatnonzero(is_text)
        codes, string_indices = pd.factorize(values.take(text_indices).astype(int))
        cells = self.cells.strings[string_indices].tolist()
        if has_parsed_numbers and self._may_be_ambiguous(cells):
            self.cells.load_text(np.arange(self.cells.shape[1])[columns])
            return self.parse_numbers(first_row, columns, skip_mask)

        ambiguous_cells = self._find_ambiguous_numbers(cells)
        numbers = [None if cell in ambiguous_cells else parse_number(cell) for cell in cells]
        if None in numbers:
            code = numbers.index(None)
            row = first_row + text_indices[np.argmax(codes == code)] // values.shape[1]
            cause = "is not a plain number"
            if cells[code] in ambiguous_cells:
                cause = "could be read two ways, with a decimal or a thousands separator"
            raise InputError(
                f"{self.file}, line {self.lines[row]}: {cells[code]!r} {cause}. Use the format "
                "1234.5, and leave missing values empty."
            )
        values.put(text_indices, np.array(numbers, float)[codes])
        return values

    def _may_be_ambiguous(self, cells: list[str]) -> bool:
        """Test whether `_find_ambiguous_numbers` requires the parsed numbers besides `cells`."""
        body = self.cells.body
        assert body is not None
        return any(
            _is_possible_thousands_separator(separator, cells)
            and (
                any(separator in cell for cell in cells)
                or (separator == body.decimal and separator.encode() in body.content)
            )
            for separator in (",." if self.delimiter == ";" else ",")
        )

    def _find_ambiguous_numbers(self, cells: list[str]) -> set[str]:
        """Return cells such as 1,234, unless another cell shows that the separator is decimal."""
        separators = [","]
        # Locales that delimit with semicolons use the point as a thousands separator, so 1.234 is
        # ambiguous in a table that also has a number without a point, such as 987.
        if self.delimiter == ";" and any(cell[-1:].isdigit() and "." not in cell for cell in cells):
            separators.append(".")
        for separator in separators:
            matches = [cell for cell in cells if separator in cell]
            if matches and _is_possible_thousands_separator(separator, matches):
                return set(matches)
        return set()

    def _check_row_widths(self, header_width: int) -> None:
        """Raise InputError if a row has a non-empty cell beyond the header's last column."""
        is_too_wide = self.cells[:, header_width:].astype(bool).any(axis=1)
        if is_too_wide.any():
            raise InputError(
                f"{self.file}, line {self.lines[is_too_wide][0]} has more cells than the header on "
                f"line {self.lines[0]}. Name every column, and quote cells that contain "
                f"{self.delimiter!r}."
            )


def parse_number(cell: str) -> float | None:
    """Return a cell's value, NaN if it denotes a missing value, or None if it is not a number.

    Accepts a decimal comma and the Unicode minus sign. Rejects infinities and underscores.
    """
    if cell.lower() in MISSING:
        return math.nan
    if cell[0].isalpha() or "_" in cell:
        return None
    try:
        value = float(cell.replace("\N{MINUS SIGN}", "-").replace(",", "."))
    except ValueError:
        return None
    return None if math.isinf(value) else value


def is_numeric(cell: str) -> bool:
    """Test whether a cell is a number or a missing value."""
    return parse_number(cell) is not None


def _is_possible_thousands_separator(separator: str, cells: list[str]) -> bool:
    """Test whether every cell that contains `separator` has the form of 1,234."""
    pattern = re.compile(rf"-?[1-9]\d{{0,2}}[{separator}]\d{{3}}")
    return all(pattern.fullmatch(cell) for cell in cells if separator in cell)


def is_summary_name(name: str) -> bool:
    """Test whether a row's or column's name, such as `Total`, marks a summary of the others."""
    return bool(_SUMMARY_NAME.fullmatch(normalise_column_name(name)))


@cache
def normalise_column_name(name: str) -> str:
    """Convert a name to lower case, and remove its whitespace and punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


def _restore_commented_header(rows: TableRows) -> TableRows:
    """Insert a header that is written as a comment above the data, as `np.savetxt` writes it."""
    header = rows.leading_comment
    width = rows.head_widths[0]
    if len(header) != width:
        header = re.split(r"\s*[,;]\s*", " ".join(header))
    first_cells = [cell for cell in rows.cells[0] if cell]
    has_header = 2 * sum(map(is_numeric, first_cells)) < len(first_cells)
    if has_header or not 1 < len(header) == width:
        return rows
    header = header + [""] * (rows.cells.shape[1] - width)
    return rows._replace(
        cells=rows.cells.prepend_row(header),
        head_widths=np.r_[width, rows.head_widths],
        lines=np.r_[rows.lines[0] - 1, rows.lines],
    )


def _find_first_row(cells: np.ndarray, is_matrix: bool, is_row_label: Callable[[str], bool]) -> int:
    """Return the index of the first row of `cells` that is not a title.

    A title has only one non-empty cell, or under half as many as the fullest row. In a matrix, a
    numeric row is never a title. Nor is a row whose first cell satisfies `is_row_label`.
    """
    is_filled = cells.astype(bool)
    filled_counts = is_filled.sum(axis=1)
    max_count = filled_counts.max()
    min_count = max(min(max_count, 2), max_count / 2)
    return next(
        index
        for index, count in enumerate(filled_counts)
        if count >= min_count
        or is_filled[index].tolist() == [False, True]  # a header over an index and one column
        or (is_matrix and all(map(is_numeric, cells[index])))
        or is_row_label(cells[index, 0])
    )
