"""Responses in text and xlsx tables, in any of their layouts."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.image_listing import IMAGE_SUFFIXES
from cortexfit.io.responses.arrays import label_array
from cortexfit.io.responses.column_names import (
    IDENTITY_COLUMNS,
    IMAGE_COLUMNS,
    OUTCOME_COLUMNS,
    REGION_COLUMNS,
    SUBJECT_COLUMNS,
    TIME_COLUMNS,
    VALUE_COLUMNS,
    is_metadata_name,
    is_stimulus_name,
)
from cortexfit.io.responses.image_join import find_image_column, is_shuffled_range
from cortexfit.io.responses.labelled import (
    LabelledResponses,
    TableColumns,
    create_neuron_names,
    find_columns,
)
from cortexfit.io.responses.long_tables import (
    create_value_array,
    is_long_table,
    read_label_columns,
    read_long_table,
)
from cortexfit.io.responses.neuron_columns import (
    STANDARD_COLUMNS,
    infer_neuron_columns,
    list_data_columns,
    match_neuron_columns,
)
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.responses.repeats import group_rows
from cortexfit.io.responses.selection import find_failed_trials, find_session_trials
from cortexfit.io.tables import MISSING, TextTable, is_numeric, normalise_column_name

# PsychoPy's summary files end with a section of settings under this heading.
PSYCHOPY_FOOTER = "extraInfo"
# A header of this many consecutive integers is unlikely to be a row of spike counts.
MIN_RANGE_HEADER_LENGTH = 5
# The first row or column of a matrix may be an index if it counts this far.
MIN_ASCENDING_INDEX_LENGTH = 20

_LABEL_NAMES = {
    normalise_column_name(name)
    for name in (
        *STANDARD_COLUMNS,
        *IMAGE_COLUMNS,
        *IDENTITY_COLUMNS,
        *OUTCOME_COLUMNS,
        *REGION_COLUMNS,
        *SUBJECT_COLUMNS,
        *TIME_COLUMNS,
    )
}


def read_trial_table(source: ResponseSource) -> LabelledResponses:
    """Read a table of responses.

    Its layout is one of: a matrix of numbers without a header; one row per neuron, under a header
    of image names; one row per trial and neuron (long); or one row per trial (wide).
    """
    option_names = filter(None, [source.options.stimulus_column, source.options.failed_column])
    is_label_name = partial(
        _is_label_name, option_names=set(map(normalise_column_name, option_names))
    )
    table = TextTable(source.file, sheet=source.options.key, is_label_name=is_label_name)
    if _is_matrix(table, source):
        return _read_matrix(table, source)
    if source.options.axes:
        raise InputError(f"{source.file} has a header, so `axes` cannot be used. Remove it.")
    header = table.cells[0]
    image_columns = [index for index, name in enumerate(header) if _is_image_name(name, source)]
    if len(image_columns) > 1 and table.find_column(*IMAGE_COLUMNS) is None:
        return _read_neuron_rows(table, source)
    if len(image_columns) == 1 and sum(map(is_numeric, header)) == len(header) - 1:
        # The first row is a trial, so the neurons are numbered from 1.
        names = [str(number) for number in range(1, len(header))]
        names.insert(image_columns[0], "image")
        table.insert_header(names)
    if len(table.cells) < 2:
        raise InputError(f"{source.file} has a header but no trials. Check that it is complete.")

    if PSYCHOPY_FOOTER in table.cells.strings:
        table.filter_data_rows(np.cumsum(table.cells[1:, 0] == PSYCHOPY_FOOTER) == 0)
    notes = _filter_session_rows(table, source.session)
    columns = _get_columns(table, is_label_name)
    failure_masks = find_failed_trials(columns, source, table.lines[1:])
    is_failed = np.any([np.zeros(len(table.cells) - 1, bool), *failure_masks.values()], axis=0)
    if is_failed.all():  # which `drop_failed_trials` reports
        columns = read_label_columns(table, columns, set())
        return LabelledResponses(np.full((len(is_failed), 1), np.nan), columns, ["1"])
    read_table = read_long_table if is_long_table(columns, source) else _read_wide_table
    responses = read_table(table, columns, is_failed, source)
    responses.notes[:0] = notes
    return responses


def _is_label_name(name: str, option_names: set[str]) -> bool:
    """Test whether a column may be looked up by `name` for its text, even if that is numeric."""
    normalised_name = normalise_column_name(name)
    if normalised_name in _LABEL_NAMES or normalised_name in option_names:
        return True
    # A column that is named after an image file, such as stim1.png, holds responses.
    return is_stimulus_name(name) and not name.lower().endswith(IMAGE_SUFFIXES)


def _is_image_name(cell: str, source: ResponseSource) -> bool:
    """Test whether a header cell names an image. A bare stem could also be a column's name."""
    is_distinctive = "." in cell or len(cell) > 3
    return is_distinctive and not is_numeric(cell) and bool(source.lookup.find_matches(cell))


def _is_matrix(table: TextTable, source: ResponseSource) -> bool:
    """Test whether the first row is data. It is a header if it counts the columns, as in pandas."""
    header = table.cells[0]
    if source.options.neuron_columns or not all(map(is_numeric, header)):
        return False
    if len(table.cells) == 1:
        return True
    first_column = table.cells[1:, 0]
    is_index = all(map(str.isdigit, first_column)) and len(set(first_column)) == len(first_column)
    if (header[0] == "" and is_index) or not all(map(is_numeric, table.cells[1])):
        return False
    if source.options.axes or len(table.cells) != source.image_count + 1:
        return True
    is_range = any(
        list(header) == [str(first + index) for index in range(len(header))] for first in (0, 1)
    )
    if is_range and (
        len(header) >= MIN_RANGE_HEADER_LENGTH
        or not all(cell.isdigit() or not cell for cell in table.cells[1:].flat)
    ):
        return False
    raise InputError(
        f"{source.file} has {len(table.cells)} rows of numbers for {source.image_count} images. If "
        f'line {table.lines[0]} names the neurons, set `neuron_columns: "*"`. Otherwise remove the '
        "extra row."
    )


def _read_matrix(table: TextTable, source: ResponseSource) -> LabelledResponses:
    array = table.parse_numbers(0, slice(None))
    for description, values in (("column", array[:, 0]), ("row", array[0])):
        is_candidate = len(values) == source.image_count and array.size > len(values)
        is_index = is_shuffled_range(values) or _is_ascending_index(values)
        if is_candidate and is_index and not source.options.axes:
            raise InputError(
                f"The first {description} of {source.file} could be responses or image numbers. "
                "Set `axes` if they are responses. Otherwise remove them, or write the images' "
                "file names."
            )
    return label_array(array, {}, source)


def _is_ascending_index(values: np.ndarray) -> bool:
    """Test whether the values count from 0 or 1, for longer than responses plausibly would."""
    is_ascending = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(is_ascending and len(values) >= MIN_ASCENDING_INDEX_LENGTH)


def _read_neuron_rows(table: TextTable, source: ResponseSource) -> LabelledResponses:
    """Read one row per neuron. Text columns, and those before the first image, are metadata."""
    keep_mask = np.array([cell not in MISSING for cell in table.cells[1:, 0]], bool)
    rows = np.flatnonzero(~keep_mask)
    keep_mask[rows] = [not MISSING.issuperset(row) for row in table.cells[rows + 1]]
    table.filter_data_rows(keep_mask)
    parsed_columns = table.get_parsed_columns()
    header = table.cells[0]
    metadata_names = find_columns(header, (*IDENTITY_COLUMNS, *REGION_COLUMNS))
    is_image = np.array(
        [
            name.lower().endswith(IMAGE_SUFFIXES)
            or (
                bool(source.lookup.find_matches(name)) and (index > 0 or name not in metadata_names)
            )
            for index, name in enumerate(header)
        ]
    )
    metadata_indices = [
        index
        for index in np.flatnonzero(~is_image)
        if index < is_image.argmax()
        or header[index] in metadata_names
        or not (index in parsed_columns or all(map(is_numeric, table.cells[1:, index])))
    ]
    value_indices = [index for index in range(len(header)) if index not in metadata_indices]
    metadata = {header[index]: table.cells[1:, index] for index in metadata_indices}
    if not is_image[0] and not find_columns(header[:1], REGION_COLUMNS):
        metadata.setdefault("neuroid", table.cells[1:, 0])
    return LabelledResponses(
        table.parse_numbers(1, value_indices).T,
        {"image": header[value_indices]},
        create_neuron_names(metadata, len(table.cells) - 1),
        metadata,
        notes=[
            "one row per neuron, under a header of image names",
            f"other columns: {', '.join(filter(None, header[metadata_indices])) or 'none'}",
        ],
    )


def _get_columns(table: TextTable, is_label_name: Callable[[str], bool]) -> TableColumns:
    """Return each column's data cells. An unnamed column is named as pandas names it."""
    names = [name or f"Unnamed: {index}" for index, name in enumerate(table.cells[0])]
    duplicates = [repr(name) for name, count in Counter(names).items() if count > 1]
    if duplicates:
        raise InputError(
            f"{table.file} has two columns named {format_truncated_list(duplicates)}. Give each a "
            "unique name in the header."
        )
    parsed_columns = table.get_parsed_columns()
    return {
        name: parsed_columns[index]
        if index in parsed_columns and not is_label_name(name)
        else table.cells[1:, index]
        for index, name in enumerate(names)
    }


def _filter_session_rows(table: TextTable, session: str) -> list[str]:
    """If the table contains several sessions, retain the rows of `session`. Returns notes."""
    column = table.find_column("session")
    if column is None:
        return []
    cells = table.cells[1:, column]
    lines = table.lines[1:]
    row_counts = Counter(cells)
    session_names = list(filter(None, row_counts))
    # An empty cell may mean "as above", unless the row is one of a rig's rows without a trial.
    image_column = table.find_column(*IMAGE_COLUMNS)
    is_unassigned = cells == ""
    if image_column is not None:
        is_unassigned &= table.cells[1:, image_column] != ""
    if session_names and is_unassigned.any():
        raise InputError(
            f"{table.file}, line {lines[is_unassigned][0]} names no session. Fill in the cell, or "
            "remove the row."
        )
    if len(session_names) < 2:
        return []
    is_match = find_session_trials(cells, session, table.file)
    # A session with one row is probably a typo, which would silently drop that trial.
    for line_number, name in zip(lines[~is_match], cells[~is_match], strict=True):
        if name and row_counts[name] == 1:
            raise InputError(
                f"{table.file}, line {line_number} is the only row of session {name!r}. Correct "
                "it, or remove it."
            )
    table.filter_data_rows(is_match)
    return [f"read only the rows of this session, of {format_truncated_list(session_names)}"]


def _read_wide_table(
    table: TextTable, columns: TableColumns, is_failed: np.ndarray, source: ResponseSource
) -> LabelledResponses:
    """Read one row per trial. The parameters are those of `read_long_table`."""
    if source.options.neuron_columns:
        neurons = match_neuron_columns(list(columns), source)
        reserved_names = [*STANDARD_COLUMNS, *IMAGE_COLUMNS, source.options.stimulus_column or ""]
        reserved_columns = set(find_columns(columns, reserved_names))
        reserved_columns -= set(source.options.neuron_columns)
        neurons = [name for name in neurons if name not in reserved_columns]
    else:
        image_column = find_image_column(columns, source)
        rows = ~is_failed if is_failed.any() else slice(None)
        other_columns = {
            name: cells[rows] for name, cells in columns.items() if name != image_column
        }
        neurons = infer_neuron_columns(other_columns, source)
        _reject_unnamed_neuron_column(other_columns, neurons, source)

    index_by_name = {name: index for index, name in enumerate(columns)}
    values = table.parse_numbers(1, [index_by_name[name] for name in neurons], is_failed)
    trial_columns = read_label_columns(table, columns, set(neurons))
    notes = [
        f"neuron columns: {', '.join(neurons)}",
        f"other columns: {', '.join(trial_columns) or 'none'}",
    ]
    row_neurons = np.zeros(len(values), int)
    row_trials, row_bins, time_bins = group_rows(
        trial_columns, row_neurons, is_failed, source, notes
    )
    lines = table.lines[1:]
    if time_bins is not None:
        trial_rows = np.unique(row_trials, return_index=True)[1]
        binned_values = create_value_array(len(trial_rows), len(neurons), time_bins, table)
        binned_values[row_trials, :, row_bins] = values
        values = binned_values
        trial_columns = {name: cells[trial_rows] for name, cells in trial_columns.items()}
        lines = lines[trial_rows]
    positions = np.arange(len(values)) if len(values) == source.image_count else None
    return LabelledResponses(values, trial_columns, neurons, {}, positions, time_bins, lines, notes)


def _reject_unnamed_neuron_column(
    columns: TableColumns, neurons: list[str], source: ResponseSource
) -> None:
    """Raise InputError for a lone `count` column beside text that may name each row's neuron."""
    if len(neurons) > 1 or not find_columns(neurons, VALUE_COLUMNS):
        return
    known_names = [*list_data_columns(columns, source), *find_columns(columns, STANDARD_COLUMNS)]
    for name, cells in columns.items():
        is_known = name in known_names or (is_metadata_name(name) and name.lower() != "name")
        if not is_known and len(pd.unique(cells)) > 1:
            raise InputError(
                f"The column {name!r} of {source.file} may name the neuron of each row. If so, set "
                f"`neuron_columns: {name}` and `response_column: {neurons[0]}`. Otherwise set "
                f"`neuron_columns: {neurons[0]}`."
            )
