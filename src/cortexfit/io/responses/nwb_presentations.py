"""Finding the table of stimulus presentations in an NWB file, and the onset of each."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.responses.column_names import is_onset_name
from cortexfit.io.responses.image_join import list_image_columns
from cortexfit.io.responses.labelled import (
    Columns,
    convert_to_strings,
    find_columns,
    require_column,
)
from cortexfit.io.responses.recording import ResponseSource

START_COLUMN = "start_time"
STOP_COLUMN = "stop_time"
# In seconds: how far an onset may lie outside its interval, as with a display's latency.
ONSET_MARGIN = 0.25


class Presentations(NamedTuple):
    """The metadata, onsets and durations (in seconds) of the trials, and the onsets' origin."""

    columns: Columns
    onsets: np.ndarray
    durations: np.ndarray
    description: str


def read_presentations(nwb_file: Any, source: ResponseSource) -> Presentations:
    """Read the table that `intervals` names, or else the only one that names the images."""
    tables = _read_tables(nwb_file)
    table_name = _choose_table(tables, source)
    columns = tables[table_name]
    starts = _parse_times(columns[START_COLUMN])
    stops = _parse_times(columns[STOP_COLUMN])
    if source.options.onset_column:
        name = require_column(columns, source.options.onset_column, "onset_column", source.file)
    else:
        _reject_other_onsets(columns, starts, table_name, source)
        name = START_COLUMN

    onsets = _parse_times(columns[name])
    description = f"{name!r} of the table {table_name!r}"
    if not _is_within_intervals(onsets, starts, stops):
        if not _is_within_intervals(starts + onsets, starts, stops):
            raise InputError(
                f"In {source.file}, {description} does not lie between {START_COLUMN} and "
                f"{STOP_COLUMN}. Set `onset_column` to a column of times in seconds."
            )
        onsets = starts + onsets
        description += f", taken as a delay from {START_COLUMN}"
    return Presentations(columns, onsets, stops - starts, description)


def read_scalar_columns(table: Any) -> Columns:
    """Read the columns of a DynamicTable that have one number or string in each row."""
    columns = {}
    for name in table.colnames:
        column = table[name]
        is_ragged = hasattr(column, "target")
        if not is_ragged and len(column.data.shape) == 1:
            values = column.data[:] if hasattr(column, "table") else column[:]
            if all(map(np.isscalar, values[:1])):
                columns[name] = convert_to_strings(values)
    return columns


def _read_tables(nwb_file: Any) -> dict[str, Columns]:
    """Read every TimeIntervals table, and every IndexSeries into named images, by name."""
    from pynwb.epoch import TimeIntervals
    from pynwb.image import IndexSeries

    tables = {}
    for container in nwb_file.objects.values():
        if isinstance(container, TimeIntervals) and container.name != "invalid_times":
            tables[container.name] = read_scalar_columns(container)
        elif isinstance(container, IndexSeries):
            order = getattr(container.indexed_images, "order_of_images", None)
            labels = convert_to_strings(container.data[:])
            if order is not None:
                labels = convert_to_strings(image.name for image in order.data[:])
                labels = labels[container.data[:]]
            tables[container.name] = {
                START_COLUMN: convert_to_strings(container.get_timestamps()[:]),
                STOP_COLUMN: convert_to_strings([np.nan] * len(labels)),
                "image": labels,
            }
    return dict(sorted(tables.items()))


def _choose_table(tables: dict[str, Columns], source: ResponseSource) -> str:
    if not tables:
        raise InputError(f"{source.file} has no table of time intervals. Save it with its trials.")
    if source.options.intervals:
        name = source.options.intervals.strip("/").removeprefix("intervals/")
        if name not in tables:
            raise InputError(
                f"{source.file} has no table {name!r}, which `intervals` names. "
                f"{suggest_names(name, tables)}"
            )
        return name
    if column := source.options.stimulus_column:
        label_tables = {
            name: {"image": table[match]}
            for name, table in tables.items()
            for match in find_columns(table, [column])
        }
    else:
        label_tables = tables
    candidates = [name for name, table in label_tables.items() if list_image_columns(table, source)]
    candidates = candidates or list(label_tables or tables)
    if len(candidates) > 1:
        listing = "; ".join(
            f"{name} ({format_truncated_list(tables[name], 20)})" for name in candidates
        )
        raise InputError(
            f"{source.file} has several tables that could list the presentations: {listing}. Set "
            "`intervals` to one of them."
        )
    return candidates[0]


def _reject_other_onsets(
    columns: Columns, starts: np.ndarray, table_name: str, source: ResponseSource
) -> None:
    """Raise InputError if a column is named like an onset, and differs from the start times."""
    candidates = []
    for name in filter(is_onset_name, columns):
        times = _parse_times(columns[name])
        is_present = np.isfinite(times) & np.isfinite(starts)
        if not np.allclose(times[is_present], starts[is_present], rtol=0, atol=1e-3):
            candidates.append(name)
    if candidates:
        raise InputError(
            f"In the table {table_name!r} of {source.file}, the stimulus onset could be "
            f"{format_truncated_list([START_COLUMN, *candidates], 20)}. Set `onset_column` to one "
            "of them."
        )


def _parse_times(cells: np.ndarray) -> np.ndarray:
    return pd.to_numeric(cells, errors="coerce").astype(float)


def _is_within_intervals(times: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> bool:
    """Test whether most of the finite `times` lie in their own interval. A stop may be NaN."""
    is_outside = (times < starts - ONSET_MARGIN) | (times > stops + ONSET_MARGIN)
    return bool(2 * is_outside.sum() < np.isfinite(times).sum())
