"""Writing result tables as CSV, and reading them back."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from cortexfit.storage.atomic import write_atomically

# Spreadsheets evaluate a cell with this prefix as a formula, unless an apostrophe precedes it.
_FORMULA_PREFIX = r"[=+@\t\r]|-(?![\d.]+$)"
# Both patterns also match existing apostrophes, so that escaping is reversible.
_UNESCAPED_FORMULA = re.compile(f"^('*(?:{_FORMULA_PREFIX}))")
_ESCAPED_FORMULA = re.compile(f"^'('*(?:{_FORMULA_PREFIX}))")


def write_table(table: pd.DataFrame, output_path: Path, for_excel: bool = False) -> None:
    """Write a CSV file atomically, with 6 significant digits and with formulas escaped.

    Parameters
    ----------
    table : pandas.DataFrame
        Its index is not written.
    output_path : Path
    for_excel : bool
        Write a byte-order mark, without which Excel does not decode the file as UTF-8.
    """
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with write_atomically(output_path) as temporary_path:
        _write_csv(table, temporary_path, encoding=encoding)


def write_table_batches(
    batches: Iterable[pd.DataFrame], columns: list[str], output_path: Path
) -> None:
    """Write the `columns` of `batches` as `write_table` does, holding one batch at a time."""
    with write_atomically(output_path) as temporary_path:
        _write_csv(pd.DataFrame(columns=columns), temporary_path)
        for batch in batches:
            _write_csv(batch[columns], temporary_path, mode="a", header=False)


def _write_csv(table: pd.DataFrame, path: Path, **options: object) -> None:
    escaped_table = _replace_in_strings(table, _UNESCAPED_FORMULA, r"'\1")
    escaped_table.to_csv(path, index=False, float_format="%.6g", **options)


def concatenate_tables(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """Stack the `columns` of `tables`. With no tables, the result has only its header."""
    parts = [table[columns] for table in tables]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)


def read_table(path: Path, text_columns: tuple[str, ...] = ()) -> pd.DataFrame:
    """Read a file that `write_table` wrote. Only empty cells are missing values.

    Parameters
    ----------
    path : Path
    text_columns : tuple of str
        Columns to read as strings, so that a value such as "007" is not parsed as a number.
    """
    dtypes = dict.fromkeys(text_columns, str)
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=dtypes)
    return _replace_in_strings(table, _ESCAPED_FORMULA, r"\1")


def _replace_in_strings(
    table: pd.DataFrame, pattern: re.Pattern[str], replacement: str
) -> pd.DataFrame:
    """Return a copy of `table` with `pattern` replaced in its string cells and column names."""
    replacements_by_column = {}
    for column in table.select_dtypes(exclude=["number", "bool"]):
        replacements = {
            value: pattern.sub(replacement, value)
            for value in table[column].unique()
            if isinstance(value, str) and pattern.match(value)
        }
        if replacements:
            replacements_by_column[column] = replacements
    if replacements_by_column:
        table = table.replace(replacements_by_column)
    return table.rename(columns=lambda name: pattern.sub(replacement, name))
