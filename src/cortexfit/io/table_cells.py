"""The cells of a table, stored so that numbers need not be created as strings.

A cell is one float: either its number, or an index into the table's distinct strings.
"""

import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

# Lower-case cells that denote a missing value.
MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
# pandas compares letter case. A column with any other spelling is read as text.
MISSING_SPELLINGS = {"NaN", *MISSING, *map(str.upper, MISSING), *map(str.title, MISSING)}

# Options for each column take pandas as long as this many calls of a converter, one for each cell.
_CONVERTER_CALLS_PER_COLUMN = 1000


class StringEncoder:
    """Numbers distinct strings in order of first appearance. The empty string is 0."""

    def __init__(self) -> None:
        self._codes: defaultdict[str, int] = defaultdict(None, {"": 0})
        self._codes.default_factory = self._codes.__len__
        self.encode = self._codes.__getitem__

    def encode_all(self, cells: Iterable[str]) -> np.ndarray:
        """Return the (n_cells,) codes as floats."""
        return np.fromiter(map(self.encode, cells), float)

    def list_strings(self) -> np.ndarray:
        """Return the string of each code, without surrounding whitespace, as an object array."""
        return np.fromiter(map(str.strip, self._codes), object, len(self._codes))


@dataclass(frozen=True)
class TableBody:
    """The lines of a text file after its first rows, which pandas parses.

    Attributes
    ----------
    content : bytes
        In UTF-8.
    line_count : int
    delimiter, decimal : str
        The separators of cells and of decimals.
    head_shape : tuple of int
        The numbers of rows and columns that precede `content`.
    """

    content: bytes
    line_count: int
    delimiter: str
    decimal: str
    head_shape: tuple[int, ...]

    def parse(self, is_text: np.ndarray, encoder: StringEncoder) -> tuple[np.ndarray, np.ndarray]:
        """Parse the (n_columns,) `is_text` columns as codes, and the others as numbers if possible.

        Returns
        -------
        values : (n_head_rows + n_lines, n_columns) float array
            The rows of the head are placeholders. Missing numbers are NaN.
        is_text : (n_columns,) bool array
            Also true for each column that has a cell other than a finite number or a missing value.

        Raises
        ------
        pandas.errors.ParserError
            If a row is wider than the head, or a quote is not closed.
        """
        frame = self._read_frame(is_text, encoder)
        is_invalid = np.array([dtype.kind not in "if" for dtype in frame.dtypes.tolist()])
        if not is_invalid.any():
            values = frame.to_numpy(float, copy=True)
            is_invalid = np.isinf(values).any(axis=0)
        if is_invalid.any():
            return self.parse(is_text | is_invalid, encoder)
        return values, is_text

    def _read_frame(self, is_text: np.ndarray, encoder: StringEncoder) -> pd.DataFrame:
        # The placeholders fix the column count, and make pandas infer floats or else strings.
        row_count, column_count = self.head_shape
        placeholder = self.delimiter.join([f"0{self.decimal}0"] * column_count) + "\n"
        read_csv = partial(
            pd.read_csv,
            io.BytesIO(placeholder.encode() * row_count + self.content),
            sep=self.delimiter,
            decimal=self.decimal,
            header=None,
            keep_default_na=False,
            skipinitialspace=b" " in self.content,  # which makes pandas much slower
            skip_blank_lines=False,
            low_memory=False,  # so that a column has one type
        )
        text_columns = np.flatnonzero(is_text).tolist()
        if len(text_columns) * self.line_count < _CONVERTER_CALLS_PER_COLUMN * column_count:
            converters = dict.fromkeys(text_columns, encoder.encode)
            return read_csv(converters=converters, na_values=MISSING_SPELLINGS)
        frame = read_csv(
            dtype=dict.fromkeys(text_columns, object),
            na_values=dict.fromkeys(np.flatnonzero(~is_text).tolist(), MISSING_SPELLINGS),
        )
        for column in text_columns:
            codes, cells = pd.factorize(frame[column].to_numpy())
            frame[column] = encoder.encode_all(cells)[codes]
        return frame


@dataclass
class TableCells:
    """A grid of strings that is indexed like a 2-D object array, and cannot be assigned to.

    Indexing a cell that was parsed as a number parses the body again, for the text of its column.

    Attributes
    ----------
    values : (n_rows, n_columns) float array
        The number of each cell where `is_number` is true, and elsewhere its index in `strings`.
    is_number : (n_rows, n_columns) bool array
        True only in the rows of the body.
    strings : (n_strings,) object array of str
    row_indices, column_indices : int arrays
        The index of each row and column in the result of `body.parse`.
    body : TableBody, optional
    was_reparsed : bool
    """

    values: np.ndarray
    is_number: np.ndarray
    strings: np.ndarray
    row_indices: np.ndarray
    column_indices: np.ndarray
    body: TableBody | None = None
    was_reparsed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: Any) -> Any:
        is_number = self.is_number[key]
        if is_number.any():
            columns = np.broadcast_to(np.arange(self.shape[1]), self.shape)[key]
            self.load_text(columns[is_number])
        return self.strings[self.values[key].astype(int)]

    def load_text(self, columns: np.ndarray) -> None:
        """Replace the numbers of `columns` by their text.

        A second call loads every column, so that a loop over columns takes linear time.
        """
        assert self.body is not None
        is_text = np.full(self.body.head_shape[1], self.was_reparsed)
        is_text[self.column_indices[columns]] = True
        encoder = StringEncoder()
        codes, is_text = self.body.parse(is_text, encoder)
        is_loaded = self.is_number & is_text[self.column_indices]
        codes = codes[np.ix_(self.row_indices, self.column_indices)]
        self.values = np.where(is_loaded, codes + len(self.strings), self.values)
        self.is_number = self.is_number & ~is_loaded
        self.strings = np.concatenate([self.strings, encoder.list_strings()])
        self.was_reparsed = True

    def select_rows(self, rows: np.ndarray | slice) -> "TableCells":
        """Return the rows that a mask or a slice selects."""
        return replace(
            self,
            values=self.values[rows],
            is_number=self.is_number[rows],
            row_indices=self.row_indices[rows],
        )

    def select_columns(self, keep_mask: np.ndarray) -> "TableCells":
        """Return the columns where the (n_columns,) `keep_mask` is true."""
        return replace(
            self,
            values=self.values[:, keep_mask],
            is_number=self.is_number[:, keep_mask],
            column_indices=self.column_indices[keep_mask],
        )

    def prepend_row(self, cells: Iterable[str]) -> "TableCells":
        """Return the grid below a new first row, which has a cell for each column."""
        codes = len(self.strings) + np.arange(self.shape[1])
        return replace(
            self,
            values=np.vstack([codes, self.values]),
            is_number=np.vstack([np.zeros(self.shape[1], bool), self.is_number]),
            strings=np.concatenate([self.strings, np.fromiter(cells, object)]),
            row_indices=np.r_[0, self.row_indices],
        )
