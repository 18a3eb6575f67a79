"""Responses in a table with one row for each trial and neuron."""

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.responses.column_names import (
    IDENTITY_COLUMNS,
    MEAN_COLUMNS,
    NEURON_COLUMNS,
    REGION_COLUMNS,
    SUBJECT_COLUMNS,
    VALUE_COLUMNS,
    is_metadata_name,
    is_neuron_name,
)
from cortexfit.io.responses.labelled import (
    Columns,
    LabelledResponses,
    TableColumns,
    combine_codes,
    find_columns,
    normalise_ids,
    require_column,
    select_identity_columns,
)
from cortexfit.io.responses.neuron_columns import list_data_columns, match_neuron_columns
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.responses.repeats import group_rows
from cortexfit.io.table_rows import MAX_CELLS
from cortexfit.io.tables import MISSING, TextTable


def is_long_table(columns: TableColumns, source: ResponseSource) -> bool:
    """Test whether a column identifies the neuron of each row."""
    if source.options.response_column:
        return True
    id_columns = find_columns(columns, IDENTITY_COLUMNS)
    has_values = bool(find_columns(columns, VALUE_COLUMNS))
    if source.options.neuron_columns:
        names = match_neuron_columns(list(columns), source)
        return has_values and set(names) <= set(id_columns)
    is_long = bool(find_columns(columns, NEURON_COLUMNS)) or any(
        has_values or len(pd.unique(columns[name])) > 1 for name in id_columns
    )
    numbered_neurons = [name for name in columns if is_neuron_name(name) and name[-1].isdigit()]
    if is_long and numbered_neurons:
        raise InputError(
            f"In {source.file}, the neurons could be the rows of {id_columns[0]!r}, or the columns "
            f"{format_truncated_list(numbered_neurons)}. Set `response_column` for rows, or "
            "`neuron_columns` for columns."
        )
    return is_long


def read_long_table(
    table: TextTable, columns: TableColumns, is_failed: np.ndarray, source: ResponseSource
) -> LabelledResponses:
    """Pivot a table to trials x neurons, or to trials x neurons x times.

    Parameters
    ----------
    table : TextTable
    columns : dict of str to array
        All of its columns, in order.
    is_failed : (n_rows,) bool array
        The rows whose responses are not parsed.
    source : ResponseSource
    """
    id_columns = _find_id_columns(columns, source)
    metadata_names = [*id_columns, *find_columns(columns, (*REGION_COLUMNS, *SUBJECT_COLUMNS))]
    trial_columns = {name: cells for name, cells in columns.items() if name not in metadata_names}
    value_column = _find_value_column(trial_columns, source)
    row_values = table.parse_numbers(1, [list(columns).index(value_column)], is_failed)[:, 0]
    columns = read_label_columns(table, columns, {value_column})
    trial_columns = {name: columns[name] for name in trial_columns if name != value_column}

    factorised_ids = {name: normalise_ids(columns[name]) for name in metadata_names}
    codes, ids = factorised_ids[id_columns[0]]
    has_neuron = ~np.isin(ids, list(MISSING))[codes]
    if (np.isfinite(row_values) & ~has_neuron).any():
        line_number = table.lines[1:][np.isfinite(row_values) & ~has_neuron][0]
        raise InputError(
            f"{table.file}, line {line_number} names no neuron. Fill in the cell, or remove the "
            "row."
        )
    rows = np.flatnonzero(has_neuron)
    if not len(rows):
        raise InputError(f"{table.file} has no responses yet. Check that it is complete.")
    neuron_columns = {name: ids[codes[rows]] for name, (codes, ids) in factorised_ids.items()}
    if not has_neuron.all():
        trial_columns = {name: cells[rows] for name, cells in trial_columns.items()}
    id_columns = select_identity_columns(neuron_columns, id_columns)
    row_neurons = combine_codes(*(factorised_ids[name][0][rows] for name in id_columns))
    notes = [f"one row per trial and neuron: {value_column!r} of each {'-'.join(id_columns)}"]
    row_trials, row_bins, time_bins = group_rows(
        trial_columns, row_neurons, is_failed[rows], source, notes
    )

    values = create_value_array(row_trials.max() + 1, row_neurons.max() + 1, time_bins, table)
    values[row_trials, row_neurons, row_bins] = row_values[rows]
    trial_rows = np.unique(row_trials, return_index=True)[1]
    neuron_rows = np.unique(row_neurons, return_index=True)[1]
    return LabelledResponses(
        values[:, :, 0] if time_bins is None else values,
        {name: cells[trial_rows] for name, cells in trial_columns.items()},
        ["-".join(neuron_columns[name][row] for name in id_columns) for row in neuron_rows],
        {name: cells[neuron_rows] for name, cells in neuron_columns.items()},
        time_bins=time_bins,
        lines=table.lines[1:][rows][trial_rows],
        notes=notes,
    )


def read_label_columns(table: TextTable, columns: TableColumns, value_names: set[str]) -> Columns:
    """Return the text of the `columns` of `table` that are not in `value_names`."""
    indices = [
        index
        for index, (name, cells) in enumerate(columns.items())
        if name not in value_names and cells.dtype.kind == "f"
    ]
    names = list(columns)
    texts = dict(zip((names[index] for index in indices), table.cells[1:, indices].T, strict=True))
    return {name: cells for name, cells in (columns | texts).items() if name not in value_names}


def _find_id_columns(columns: TableColumns, source: ResponseSource) -> list[str]:
    """Return the columns that identify a row's neuron, from the most specific."""
    if source.options.neuron_columns:
        return match_neuron_columns(list(columns), source)[::-1]
    id_columns = find_columns(columns, IDENTITY_COLUMNS)
    if not id_columns:
        raise InputError(
            f"{source.file} has no column `neuron` among {format_truncated_list(columns, 30)}. Set "
            "`neuron_columns` to the columns that identify each row's neuron."
        )
    return id_columns


def _find_value_column(columns: TableColumns, source: ResponseSource) -> str:
    name = source.options.response_column
    if name:
        return require_column(columns, name, "response_column", source.file)
    if names := find_columns(columns, VALUE_COLUMNS):
        # `response` may be the subject's, and `count` beside a mean is the number of trials.
        other_names = [] if find_columns(names, ["count"]) else names[1:]
        other_names += find_columns(columns, MEAN_COLUMNS)
        if not other_names:
            return names[0]
        candidate_columns = {name: columns[name] for name in [names[0], *other_names]}
        candidates = list_data_columns(candidate_columns, source)
        if len(candidates) > 1:
            raise InputError(
                f"The responses of {source.file} could be in {format_truncated_list(candidates)}. "
                "Set `response_column` to one of them."
            )
        return next(iter(candidates), names[0])
    names = [name for name in list_data_columns(columns, source) if not is_metadata_name(name)]
    if len(names) != 1:
        raise InputError(
            f"{source.file} has no column `count` among {format_truncated_list(columns, 30)}. Set "
            "`response_column`, or set `neuron_columns` if each neuron has its own column."
        )
    return names[0]


def create_value_array(
    trial_count: int, neuron_count: int, time_bins: np.ndarray | None, table: TextTable
) -> np.ndarray:
    """Return a (trial_count, neuron_count, n_times) array of NaN, if it is within the limit."""
    bin_count = 1 if time_bins is None else len(time_bins)
    if trial_count * neuron_count * bin_count > MAX_CELLS:
        raise InputError(
            f"{table.file} has {trial_count:,} trials of {neuron_count:,} neurons, which is over "
            f"{MAX_CELLS:,} values. Check that simultaneously recorded neurons have the same trial "
            "numbers, or split the file."
        )
    return np.full((trial_count, neuron_count, bin_count), np.nan)
