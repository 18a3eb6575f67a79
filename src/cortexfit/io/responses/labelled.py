"""The content of a response file, with named axes and before any selection."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, suggest_names
from cortexfit.io.responses.column_names import IDENTITY_COLUMNS, REGION_COLUMNS, SUBJECT_COLUMNS
from cortexfit.io.tables import normalise_column_name

# Metadata by column name. Each column is an object array of str.
Columns = dict[str, np.ndarray]
# The columns of a table. A numeric one is a float array, unless its name is that of a label.
TableColumns = dict[str, np.ndarray]

_ZERO_FRACTION = re.compile(r"^(\d+)\.0+$")


@dataclass
class LabelledResponses:
    """What a format's reader found in a file.

    Attributes
    ----------
    values : (n_trials, n_neurons) or (n_trials, n_neurons, n_times) float array
        NaN where missing.
    trial_columns, neuron_columns : dict of str to array of str
        The metadata of the trials and of the neurons.
    neurons : list of str
        The neurons' names.
    positions : (n_trials,) int array, optional
        Each trial's index on an axis that has one entry for each image, if there is such an axis.
    time_bins : (n_times, 2) float array, optional
        The start and end of each bin, in seconds after onset. They are equal for a sample.
    lines : (n_trials,) int array, optional
        The line number of each trial in a table.
    notes : list of str
        What was understood and assumed. Later steps append to it.
    repeat_indices : (n_trials,) int array, optional
        Each trial's index on an array's axis of repeats, if there is such an axis.
    unfiltered_columns : dict of str to array of str
        `trial_columns` before any call of `filter_trials`.
    """

    values: np.ndarray
    trial_columns: Columns
    neurons: list[str]
    neuron_columns: Columns = field(default_factory=dict)
    positions: np.ndarray | None = None
    time_bins: np.ndarray | None = None
    lines: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    repeat_indices: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.unfiltered_columns = self.trial_columns

    def filter_trials(self, keep_mask: np.ndarray) -> None:
        """Retain the trials where the (n_trials,) `keep_mask` is true, in place."""
        if keep_mask.all():
            return
        self.values = self.values[keep_mask]
        self.trial_columns = {name: cells[keep_mask] for name, cells in self.trial_columns.items()}
        if self.positions is not None:
            self.positions = self.positions[keep_mask]
        if self.lines is not None:
            self.lines = self.lines[keep_mask]
        if self.repeat_indices is not None:
            self.repeat_indices = self.repeat_indices[keep_mask]


def convert_to_strings(values: Iterable[Any]) -> np.ndarray:
    """Convert values to an object array of str. Bytes are decoded as UTF-8, and 7.0 becomes "7"."""
    if isinstance(values, np.ndarray) and (values.dtype == float or values.dtype.kind in "biuU"):
        values = values.tolist()  # Python's scalars have the same text, and are faster to convert
    return np.fromiter(map(_convert_to_string, values), object)


def _convert_to_string(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, (float, np.floating)):
        return str(value).removesuffix(".0")
    return str(value)


def normalise_ids(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factorise ids, in which 7.0 equals 7 and a full-width digit equals its plain form.

    Returns
    -------
    codes : (n_cells,) int array
    ids : (n_distinct,) object array of str
    """
    cell_codes, values = pd.factorize(cells)
    characters = "".join(values)
    if characters.isascii() and ".0" not in characters:
        return cell_codes, values
    texts = (_ZERO_FRACTION.sub(r"\1", unicodedata.normalize("NFKC", value)) for value in values)
    codes, ids = pd.factorize(np.fromiter(texts, object))
    return codes[cell_codes], ids


def combine_codes(*code_arrays: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of non-negative codes from 0, by first appearance."""
    row_indices = np.arange(len(code_arrays[0]))
    if any(np.array_equal(codes, row_indices) for codes in code_arrays):  # every row is distinct
        return row_indices
    combined_codes = code_arrays[0].astype(int)
    for index, codes in enumerate(code_arrays[1:]):
        if index:  # renumbering prevents an overflow
            combined_codes = pd.factorize(combined_codes)[0]
        combined_codes = combined_codes * (int(codes.max(initial=0)) + 1) + codes
    return pd.factorize(combined_codes)[0]


def find_columns(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """Return the columns that have one of `names`, in that order, ignoring case and punctuation."""
    rank_by_name = _rank_names(tuple(names))
    matches = [column for column in columns if normalise_column_name(column) in rank_by_name]
    return sorted(
        dict.fromkeys(matches), key=lambda column: rank_by_name[normalise_column_name(column)]
    )


@cache
def _rank_names(names: tuple[str, ...]) -> dict[str, int]:
    distinct_names = dict.fromkeys(map(normalise_column_name, names))
    return {name: rank for rank, name in enumerate(distinct_names)}


def require_column(columns: Mapping[str, Any], name: str, key: str, file: object) -> str:
    """Return the column `name`, which the option `key` gives, or raise InputError."""
    matches = [name] if name in columns else find_columns(columns, [name])
    if len(matches) != 1:
        raise InputError(
            f"{file} has no column {name!r}, which `{key}` names. "
            f"{suggest_names(name, columns, 30)}"
        )
    return matches[0]


def locate_trial(file: object, lines: np.ndarray | None, index: int) -> str:
    """Return the file and line of a trial, or the file alone if it is not a table."""
    return str(file) if lines is None else f"{file}, line {lines[index]}"


def select_identity_columns(columns: Columns, id_columns: list[str]) -> list[str]:
    """Return the fewest of the columns that distinguish as many neurons as all of them do.

    Parameters
    ----------
    columns : dict of str to array of str
        Neuron metadata. Its region and subject columns also distinguish neurons.
    id_columns : list of str
        The columns that identify a neuron, from the most specific, which is always retained.

    Returns
    -------
    list of str
        Column names, from the least specific.
    """
    other_columns = find_columns(columns, (*REGION_COLUMNS, *SUBJECT_COLUMNS))
    selected = id_columns[:1]
    if len(id_columns) + len(other_columns) == 1:
        return selected
    codes = pd.factorize(columns[selected[0]])[0]
    for name in [*id_columns[1:], *other_columns]:
        combined_codes = combine_codes(codes, pd.factorize(columns[name])[0])
        if combined_codes.max(initial=0) > codes.max(initial=0):
            selected.insert(0, name)
            codes = combined_codes
    return selected


def create_neuron_names(columns: Columns, neuron_count: int) -> list[str]:
    """Name neurons by their identity columns, joined by "-", or else number them from 1."""
    id_columns = find_columns(columns, IDENTITY_COLUMNS)
    if id_columns:
        parts = [columns[name] for name in select_identity_columns(columns, id_columns)]
        names = ["-".join(values) for values in zip(*parts, strict=True)]
        if len(set(names)) == neuron_count:
            return names
    return [str(number) for number in range(1, neuron_count + 1)]
