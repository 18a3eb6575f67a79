"""Deciding which columns of a table with one row per trial are neurons."""

import math
import re
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.responses.column_names import (
    FAILURE_COLUMNS,
    INDEX_COLUMNS,
    TRIAL_COLUMNS,
    VALIDITY_COLUMNS,
    VALUE_COLUMNS,
    is_metadata_name,
    is_neuron_name,
    is_psychopy_name,
)
from cortexfit.io.responses.labelled import TableColumns, find_columns
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.tables import MISSING, is_numeric

# The columns that are never neurons, and that say nothing about the other columns.
STANDARD_COLUMNS = (
    *INDEX_COLUMNS,
    *TRIAL_COLUMNS,
    *FAILURE_COLUMNS,
    *VALIDITY_COLUMNS,
    *("session", "block", "onset", "time", "start_time", "stop_time", "notes"),
)
# A number with a unit or a thousands separator. Its column is an error, and not text to ignore.
_FORMATTED_NUMBER = re.compile(r"[-+\N{MINUS SIGN}($]?\d[\d\s.,']*\s?([A-Za-z/%]{1,8})?[-)]?")

NameKind = Literal["neuron", "named neuron", "value", "numbered", "plain", "metadata", "unclear"]


def match_neuron_columns(names: list[str], source: ResponseSource) -> list[str]:
    """Return the names that match the `neuron_columns` option, in their own order."""
    matches = set()
    for pattern in source.options.neuron_columns:
        pattern_matches = {pattern}.intersection(names) or {
            name for name in names if name and fnmatchcase(name.casefold(), pattern.casefold())
        }
        if not pattern_matches:
            raise InputError(
                f"No column of {source.file} matches {pattern!r} in `neuron_columns`. "
                f"{suggest_names(pattern, names, 30)}"
            )
        matches |= pattern_matches
    return [name for name in names if name in matches]


def list_data_columns(columns: TableColumns, source: ResponseSource) -> list[str]:
    """Return the columns that are neither standard metadata nor text."""
    failed_columns = filter(None, [source.options.failed_column])
    standard_columns = find_columns(columns, (*STANDARD_COLUMNS, *failed_columns))
    return [
        name
        for name, cells in columns.items()
        if name not in standard_columns and not _is_text_column(name, cells)
    ]


def infer_neuron_columns(columns: TableColumns, source: ResponseSource) -> list[str]:
    """Return the neurons among `columns`, which exclude the image column.

    Numeric columns with the names of known metadata are set aside. The names of the others must
    all be of one kind. Plain words are accepted only in a table without such metadata.

    Raises
    ------
    InputError
        If the neurons are unclear. The message suggests a value for `neuron_columns`.
    """
    kinds = {name: _classify_name(name) for name in list_data_columns(columns, source)}
    filled_names = [name for name in kinds if _has_values(columns[name])]
    filled_kinds = {kinds[name] for name in filled_names}
    if not filled_kinds:
        raise InputError(f"{source.file} has no responses yet. Add a column for each neuron.")
    neuron_kinds = filled_kinds - {"metadata"}
    is_unclear = "unclear" in filled_kinds or {"plain", "metadata"} <= filled_kinds
    if len(neuron_kinds) == 1 and not is_unclear:
        return [name for name in kinds if kinds[name] in neuron_kinds]

    names_by_kind = {kinds[name]: name for name in reversed(filled_names)}
    example = names_by_kind.get("neuron") or names_by_kind.get("numbered") or filled_names[0]
    pattern = re.sub(r"\d+[a-z]?$", "*", example)
    raise InputError(
        f"Cannot tell which numeric columns of {source.file} are neurons: "
        f"{format_truncated_list(filled_names, 40)}. List them in `neuron_columns`, by name or by "
        f'a pattern such as "{pattern}".'
    )


def _has_values(cells: np.ndarray) -> bool:
    if cells.dtype.kind == "f":
        return not all(map(math.isnan, cells))
    return any(cell.lower() not in MISSING for cell in cells)


def _is_text_column(name: str, cells: np.ndarray) -> bool:
    if cells.dtype.kind == "f":
        return False
    filled_values = [value for value in pd.unique(cells) if value.lower() not in MISSING]
    numeric_count = sum(map(is_numeric, filled_values))
    if numeric_count == len(filled_values):
        return False
    if _classify_name(name) == "metadata":
        return True
    return not numeric_count and not all(map(_FORMATTED_NUMBER.fullmatch, filled_values))


def _classify_name(name: str) -> NameKind:
    if is_psychopy_name(name):
        return "metadata"
    has_digit = any(map(str.isdigit, name))
    if is_metadata_name(name):
        # `spike_time` may be metadata, and `RT_1` a neuron of the reticular thalamus.
        return "unclear" if has_digit or is_neuron_name(name) else "metadata"
    if not has_digit and find_columns([name], (*VALUE_COLUMNS, "n")):
        return "value"
    if is_neuron_name(name):
        return "neuron" if has_digit else "named neuron"
    return "numbered" if has_digit else "plain"
