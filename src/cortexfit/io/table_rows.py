"""Splitting delimited text and xlsx files into rows of cells.

The `csv` module splits the head of a text file: the first rows, from which the layout is decided.
pandas parses the body, which is the rest. If a row of the body is wider than the head or spans
several lines, then the whole file is the head, because pandas reports neither widths nor lines.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.table_cells import MISSING_SPELLINGS, StringEncoder, TableBody, TableCells

# For files without a byte-order mark. Excel writes cp1252 on Windows in Western locales.
ENCODINGS = ["utf-8", "cp1252"]
DELIMITERS = ("\t", ";", ",", "|")
MAX_TABLE_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000

# Below the csv module's field size limit, which a sample with the wrong delimiter could reach.
_DELIMITER_SAMPLE_LENGTH = 100_000
# The head ends after this many rows, or earlier after a few that are too wide to be titles.
_MAX_HEAD_ROWS = 100
_MAX_WIDE_HEAD_ROWS = 3
_MIN_WIDE_ROW_CELLS = 20
_NUMBER_CHARACTERS = re.compile(r"[-+.,\deE]+")
# Comments, Markdown code fences, and Excel's optional first line, such as `sep=;`.
_COMMENT_PREFIXES = ("# ", "```", "sep=")

# A line number, from 1, and the cells of the row that ends on that line.
NumberedRow = tuple[int, list[str]]


class TableRows(NamedTuple):
    """The rows of a file, without blank rows and comments.

    Attributes
    ----------
    cells : TableCells
        Stripped of surrounding whitespace, and padded with "".
    head_widths : (n_head_rows,) int array
        The number of cells before padding, for the first rows. They include the header.
    lines : (n_rows,) int array
        The line number of each row, from 1.
    delimiter : str
        Empty for an xlsx file.
    leading_comment : list of str
        The cells of the last `#` comment before the first row, without the `#`.
    """

    cells: TableCells
    head_widths: np.ndarray
    lines: np.ndarray
    delimiter: str
    leading_comment: list[str]


def read_table_rows(
    file: Path, sheet: str | None, is_label_name: Callable[[str], bool]
) -> TableRows:
    """Read a text file, or the worksheet `sheet` of an xlsx file. See `TextTable`."""
    if file.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(
            f"{file} is over {MAX_TABLE_BYTES / 1e9:g} GB. Split it, or save it as an array."
        )
    if not file.stat().st_size:
        raise _create_empty_file_error(file)
    if file.suffix.lower() == ".xlsx":
        return _create_rows(file, enumerate(_read_worksheet(file, sheet), start=1), "")
    text = UnicodeDammit(file.read_bytes(), user_encodings=ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise ValueError("it is not text")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    delimiter = _infer_delimiter(text[:_DELIMITER_SAMPLE_LENGTH], file)
    if len(text) > MAX_CELLS:
        _check_cell_count(file, text.count(delimiter) + text.count("\n"))

    content = text.encode()
    stream = io.BytesIO(content)
    reader = csv.reader(map(bytes.decode, stream), delimiter=delimiter, skipinitialspace=True)
    numbered_rows = ((reader.line_num, row) for row in reader)
    head_rows = list(_iterate_head(numbered_rows, delimiter))
    head = _create_rows(file, head_rows, delimiter)
    if stream.tell() == len(content):
        return head
    rows = _append_body(head, content[stream.tell() :], is_label_name)
    return rows or _create_rows(file, chain(head_rows, numbered_rows), delimiter)


def list_worksheets(file: Path) -> list[str]:
    """Return the names of the worksheets of an xlsx file, or [] for a text file."""
    if file.suffix.lower() != ".xlsx":
        return []
    with pd.ExcelFile(file) as workbook:
        return list(map(str, workbook.sheet_names))


def _read_worksheet(file: Path, sheet: str | None) -> list[list[str]]:
    worksheets = pd.read_excel(file, sheet_name=None, header=None, dtype=str, na_filter=False)
    names = [name for name, worksheet in worksheets.items() if not worksheet.empty]
    if sheet and sheet not in names:
        raise InputError(f"{file} has no worksheet {sheet!r}. {suggest_names(sheet, names)}")
    if not sheet and len(names) > 1:
        raise InputError(
            f"{file} has the worksheets {format_truncated_list(names, 20)}. Set `key` to one of "
            "them, or save it in a file of its own."
        )
    return worksheets[sheet or names[0]].fillna("").to_numpy().tolist() if names else []


def _infer_delimiter(sample: str, file: Path) -> str:
    """Return the delimiter that splits the most rows into the same number of cells.

    `csv.Sniffer` fails on titles and on decimal commas.
    """
    lines = [
        line for line in io.StringIO(sample) if not line.lstrip().startswith(_COMMENT_PREFIXES)
    ]

    def iterate_widths(delimiter: str) -> Iterator[int]:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return (len(row) for row in rows if len(row) > 1 and not _is_blank(row))

    def rank_delimiter(delimiter: str) -> tuple[int, bool]:
        # The comma loses ties, because it may be the decimal separator.
        return max(Counter(iterate_widths(delimiter)).values()), delimiter != ","

    candidates = [
        delimiter
        for delimiter in DELIMITERS
        if delimiter in sample and any(iterate_widths(delimiter))
    ]
    if not candidates:
        return " " if file.suffix.lower() == ".txt" else ","
    return candidates[0] if len(candidates) == 1 else max(candidates, key=rank_delimiter)


def _is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def _is_comment(first_cell: str, delimiter: str) -> bool:
    return (first_cell.strip() + delimiter).startswith(_COMMENT_PREFIXES)


def _iterate_head(numbered_rows: Iterable[NumberedRow], delimiter: str) -> Iterator[NumberedRow]:
    """Yield the first rows. The last is neither blank nor a comment, unless it ends the file."""
    row_count = 0
    wide_row_count = 0
    for line_number, row in numbered_rows:
        yield line_number, row
        if _is_blank(row) or _is_comment(row[0], delimiter):
            continue
        row_count += 1
        if len(row) - row.count("") >= _MIN_WIDE_ROW_CELLS:
            wide_row_count += 1
        if row_count == _MAX_HEAD_ROWS or wide_row_count == _MAX_WIDE_HEAD_ROWS:
            return


def _create_rows(file: Path, numbered_rows: Iterable[NumberedRow], delimiter: str) -> TableRows:
    """Drop blank rows and comments, and store the other rows as text."""
    # Retaining a list for each row would make the garbage collector dominate the time.
    flat_cells: list[str] = []
    widths = []
    lines = []
    leading_comment = []
    for line_number, row in numbered_rows:
        if _is_blank(row):
            continue
        if not _is_comment(row[0], delimiter):
            flat_cells += row
            widths.append(len(row))
            lines.append(line_number)
        elif not lines and row[0].lstrip().startswith("#"):
            first_cell, *other_cells = map(str.strip, row)
            first_names = [] if first_cell == "#" else [first_cell[1:].strip()]
            leading_comment = [*first_names, *other_cells]
    if not lines:
        raise _create_empty_file_error(file)

    _check_cell_count(file, len(lines) * max(widths))
    encoder = StringEncoder()
    is_present = np.arange(max(widths)) < np.array(widths)[:, None]
    codes = np.zeros(is_present.shape)
    codes[is_present] = encoder.encode_all(flat_cells)
    is_number = np.zeros_like(is_present)
    row_indices = np.arange(len(lines))
    column_indices = np.arange(max(widths))
    cells = TableCells(codes, is_number, encoder.list_strings(), row_indices, column_indices)
    return TableRows(cells, np.array(widths), np.array(lines), delimiter, leading_comment)


def _append_body(
    head: TableRows, content: bytes, is_label_name: Callable[[str], bool]
) -> TableRows | None:
    """Append the rows of `content`. Returns None if one spans lines or is wider than `head`."""
    head_cells = head.cells[:]
    head_count, column_count = head_cells.shape
    line_count = int(np.count_nonzero(np.frombuffer(content, np.uint8)[:-1] == ord("\n"))) + 1
    if (head_count + line_count) * column_count > MAX_CELLS:
        return None
    is_text = _predict_text_columns(head_cells, is_label_name)
    decimal = _predict_decimal(head_cells[-1, ~is_text], head.delimiter)
    body = TableBody(content, line_count, head.delimiter, decimal, head_cells.shape)
    encoder = StringEncoder()
    try:
        values, is_text = body.parse(is_text, encoder)
    except pd.errors.ParserError:
        return None
    if len(values) != head_count + line_count:
        return None

    values[:head_count] = encoder.encode_all(head_cells.flat).reshape(head_cells.shape)
    is_number = np.zeros_like(values, bool)
    is_number[head_count:] = ~is_text
    row_indices = np.arange(len(values))
    column_indices = np.arange(column_count)
    cells = TableCells(values, is_number, encoder.list_strings(), row_indices, column_indices, body)
    lines = np.concatenate([head.lines, head.lines[-1] + 1 + np.arange(line_count)])
    keep_mask = np.concatenate([np.ones(head_count, bool), _find_data_rows(cells, body)])
    if keep_mask.all():
        return head._replace(cells=cells, lines=lines)
    return head._replace(cells=cells.select_rows(keep_mask), lines=lines[keep_mask])


def _predict_text_columns(
    head_cells: np.ndarray, is_label_name: Callable[[str], bool]
) -> np.ndarray:
    """Return a mask of the columns whose text will probably be read. It affects only the speed."""
    is_filled = head_cells.astype(bool)
    filled_counts = is_filled.sum(axis=1)
    header = head_cells[np.argmax(2 * filled_counts > filled_counts.max())]
    is_text = np.array(
        [
            not (_NUMBER_CHARACTERS.fullmatch(cell) or cell in MISSING_SPELLINGS)
            or is_label_name(name)
            for name, cell in zip(header, head_cells[-1], strict=True)
        ]
    )
    is_text[0] |= not header[0][:1].isalpha()  # an unnamed first column may be an index
    return is_text | ~is_filled.any(axis=0)


def _predict_decimal(numbers: np.ndarray, delimiter: str) -> str:
    """Return the probable decimal separator. A column that has the other one is read as text."""
    characters = "".join(numbers)
    has_commas = "," in characters or (delimiter == ";" and "." not in characters)
    return "," if has_commas and delimiter != "," else "."


def _find_data_rows(cells: TableCells, body: TableBody) -> np.ndarray:
    """Return a mask of the lines of `body` that are neither blank nor comments."""
    cells = cells.select_rows(slice(body.head_shape[0], None))
    if cells.is_number[0, 0]:
        keep_mask = np.ones(len(cells), bool)
        rows = np.flatnonzero(np.isnan(cells.values[:, 0]))
    else:
        codes, string_indices = pd.factorize(cells.values[:, 0].astype(int))
        first_cells = cells.strings[string_indices]
        keep_mask = np.array([not _is_comment(cell, body.delimiter) for cell in first_cells])[codes]
        rows = np.flatnonzero((first_cells == "")[codes])
    rows = rows[(np.isnan(cells.values[rows]) == cells.is_number[rows]).all(axis=1)]
    if len(rows):
        # Only its text tells a blank row from one of missing values.
        lines = body.content.split(b"\n")
        row_lines = (lines[row].decode() for row in rows)
        reader = csv.reader(row_lines, delimiter=body.delimiter, skipinitialspace=True)
        keep_mask[rows] = [not _is_blank(row) for row in reader]
    return keep_mask


def _create_empty_file_error(file: Path) -> InputError:
    return InputError(f"{file} is empty. Check that it was saved.")


def _check_cell_count(file: Path, cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(f"{file} has over {MAX_CELLS:,} cells. Split it, or save it as an array.")
