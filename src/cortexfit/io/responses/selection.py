"""Selecting the session, successful trials, regions and time window of any response file."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.responses.column_names import (
    FAILURE_COLUMNS,
    IDENTITY_COLUMNS,
    OUTCOME_COLUMNS,
    REGION_COLUMNS,
    SUCCESS_COLUMNS,
    VALIDITY_COLUMNS,
)
from cortexfit.io.responses.labelled import (
    Columns,
    LabelledResponses,
    find_columns,
    locate_trial,
    require_column,
)
from cortexfit.io.responses.nifti import is_nifti
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.responses.stimulus_ids import normalise_label, read_lookup_table
from cortexfit.io.tables import MISSING, parse_number

# In lower case. A number is true unless it is 0.
TRUE_VALUES = {"true", "yes", "y", "x"}
FALSE_VALUES = {"false", "no", "n"}
# In seconds: the rounding tolerance in comparisons of times.
TIME_TOLERANCE = 1e-7

_ABORTED_OUTCOME = re.compile(r"abort|break|broke|no.?fix", re.IGNORECASE)


def find_session_trials(cells: np.ndarray, session: str, file: Path) -> np.ndarray:
    """Return a mask of the cells of a `session` column that equal `session`, in any letter case.

    Raises
    ------
    InputError
        If no cell of `file` does.
    """
    codes, names = pd.factorize(cells)
    expected_name = _normalise_session_name(session)
    is_match = np.array([_normalise_session_name(name) == expected_name for name in names], bool)
    if not is_match.any():
        raise InputError(
            f"{file} contains sessions {format_truncated_list(list(filter(None, names)))}, but not "
            f"{session}. Use one of those names."
        )
    return is_match[codes]


def _normalise_session_name(name: str) -> str:
    return normalise_label(unicodedata.normalize("NFKC", name).casefold())


def select_session(responses: LabelledResponses, source: ResponseSource) -> None:
    """If the trials are from several sessions, retain those of the session with the same name."""
    for column in find_columns(responses.trial_columns, ["session"]):
        cells = responses.trial_columns[column]
        names = list(filter(None, pd.unique(cells)))
        if len(names) < 2:
            continue
        responses.filter_trials(find_session_trials(cells, source.session, source.file))
        responses.notes.append(f"read only the trials whose {column!r} is {source.session}")


def find_failed_trials(
    columns: Columns, source: ResponseSource, lines: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Return an (n_trials,) mask of the failed trials for each column that marks failures."""
    names = find_columns(columns, (*FAILURE_COLUMNS, *VALIDITY_COLUMNS))
    if source.options.failed_column:
        name = require_column(columns, source.options.failed_column, "failed_column", source.file)
        names = [*find_columns(columns, ["aborted"]), name]
    masks = {}
    for name in names:
        failure_flag = not find_columns([name], (*VALIDITY_COLUMNS, *SUCCESS_COLUMNS))
        codes, cells = pd.factorize(columns[name])
        is_failed = np.zeros(len(cells), bool)
        for code, cell in enumerate(cells):
            if cell.lower() in MISSING:
                continue
            flag = _parse_flag(cell)
            if flag is None:
                location = locate_trial(source.file, lines, int(np.argmax(codes == code)))
                raise InputError(
                    f"{location}: `{name}` is {cell!r}. Use 1, 0 or an empty cell, or set "
                    "`failed_column` to another column."
                )
            is_failed[code] = flag == failure_flag
        masks[name] = is_failed[codes]
    for name in [] if source.options.failed_column else find_columns(columns, OUTCOME_COLUMNS):
        aborted_outcomes = list(filter(_ABORTED_OUTCOME.search, pd.unique(columns[name])))
        if aborted_outcomes:
            masks[name] = pd.Series(columns[name]).isin(aborted_outcomes).to_numpy()
    return masks


def _parse_flag(cell: str) -> bool | None:
    if cell.lower() in TRUE_VALUES | FALSE_VALUES:
        return cell.lower() in TRUE_VALUES
    number = parse_number(cell)
    return None if number is None else number != 0


def drop_failed_trials(responses: LabelledResponses, source: ResponseSource) -> None:
    """Remove the trials that any column marks as failed."""
    masks = find_failed_trials(responses.trial_columns, source, responses.lines)
    if not masks:
        return
    is_failed = np.any(list(masks.values()), axis=0)
    column_names = ", ".join(map(repr, masks))
    if is_failed.all():
        raise InputError(
            f"Every trial in {source.file} is aborted, according to {column_names}. Omit the "
            "session and present its plan again, or set `failed_column`."
        )
    responses.filter_trials(~is_failed)
    responses.notes.append(f"dropped {is_failed.sum()} failed trials, marked in {column_names}")


def select_regions(responses: LabelledResponses, source: ResponseSource) -> list[str]:
    """Retain the neurons in the `region` option, and return the region of each, or ""."""
    regions = [""] * len(responses.neurons)
    # The reader of NIfTI responses has put a volume of regions in `neuron_columns`.
    if source.options.regions and not (is_nifti(source.options.regions) and is_nifti(source.file)):
        regions = _read_region_table(source.options.regions, responses.neurons, source.file)
    elif columns := find_columns(responses.neuron_columns, REGION_COLUMNS):
        regions = list(responses.neuron_columns[columns[0]])
    neuron_counts = Counter(filter(None, regions))
    listing = ", ".join(f"{name} ({count})" for name, count in neuron_counts.items())
    if not source.options.region:
        if neuron_counts:
            remedy = "; set `region` to read only some" if len(neuron_counts) > 1 else ""
            responses.notes.append(f"regions: {listing}{remedy}")
        return regions

    known_regions = {name.casefold() for name in neuron_counts}
    for name in source.options.region:
        if name.casefold() not in known_regions:
            raise InputError(
                f"{source.file} has no neuron in the region {name!r}. Its regions are: "
                f"{listing or 'none'}. Correct `region`, or give a `regions` table."
            )
    selected_regions = {name.casefold() for name in source.options.region}
    indices = [index for index, name in enumerate(regions) if name.casefold() in selected_regions]
    responses.values = responses.values[:, indices]
    responses.neurons = [responses.neurons[index] for index in indices]
    responses.neuron_columns = {
        name: cells[indices] for name, cells in responses.neuron_columns.items()
    }
    responses.notes.append(f"read {', '.join(source.options.region)}, of the regions {listing}")
    return [regions[index] for index in indices]


def _read_region_table(file: Path, neurons: list[str], response_file: Path) -> list[str]:
    nouns = ("neuron", "region")
    region_by_neuron = read_lookup_table(file, IDENTITY_COLUMNS, REGION_COLUMNS, nouns)
    absent_neurons = [name for name in neurons if normalise_label(name) not in region_by_neuron]
    if absent_neurons:
        raise InputError(
            f"{file} lacks the neurons {format_truncated_list(absent_neurons)} of {response_file}. "
            "Add a row for each. Unnamed neurons are numbered from 1."
        )
    return [region_by_neuron[normalise_label(name)] for name in neurons]


def convert_sample_times(times: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    """Convert the time vector `name` to (n_times, 2) bins in seconds, and note its assumed unit."""
    step = np.diff(np.unique(times)).min(initial=np.inf)
    # No response to a still image is sampled less than once a second for over 30 s.
    is_milliseconds = name.lower().endswith("ms") or (step >= 1 and np.abs(times).max() > 30)
    notes.append(f"assumed that {name!r} is in {'ms' if is_milliseconds else 's'} after onset")
    seconds = times / 1000 if is_milliseconds else times
    return np.column_stack([seconds, seconds])


def average_window(responses: LabelledResponses, source: ResponseSource) -> None:
    """Reduce the time axis, if there is one, to the mean of the bins inside the `window`."""
    bins = responses.time_bins
    if bins is None:
        if source.options.window:
            raise InputError(
                f"{source.file} has no time axis, so `window` cannot be used. Remove it, or name "
                "an array's `times` in `axes`."
            )
        return
    indices = np.array([0])
    if len(bins) > 1 or source.options.window:
        indices = _find_window_bins(bins, source)
    durations = bins[indices, 1] - bins[indices, 0]
    weights = durations if durations.all() and np.ptp(durations) > TIME_TOLERANCE else None
    responses.values = np.average(responses.values[:, :, indices], axis=2, weights=weights)
    responses.time_bins = None
    responses.notes.append(
        f"averaged {len(indices)} of {len(bins)} time bins, from {bins[indices].min():g} to "
        f"{bins[indices].max():g} s after onset"
    )


def _find_window_bins(bins: np.ndarray, source: ResponseSource) -> np.ndarray:
    """Return the bin that equals the window, or else the disjoint bins inside it."""
    start, stop = source.require_window()
    is_equal = np.isclose(bins, (start, stop), rtol=0, atol=TIME_TOLERANCE).all(axis=1)
    if is_equal.sum() == 1:
        return np.flatnonzero(is_equal)
    starts, stops = bins.T
    is_inside = (starts > start - TIME_TOLERANCE) & (starts < stop - TIME_TOLERANCE)
    indices = np.flatnonzero(is_inside & (stops < stop + TIME_TOLERANCE))
    listing = format_truncated_list((f"{first:g} to {last:g}" for first, last in bins), 8)
    if not len(indices):
        raise InputError(
            f"No time bin of {source.file} lies within {start:g} to {stop:g} s. Its bins are "
            f"{listing}. Set `window`, in seconds, to cover at least one whole bin."
        )
    indices = indices[np.argsort(starts[indices])]
    if (starts[indices[1:]] < stops[indices[:-1]] - TIME_TOLERANCE).any():
        raise InputError(
            f"The time bins of {source.file} within {start:g} to {stop:g} s overlap. Its bins are "
            f"{listing}. Set `window` to one of them."
        )
    return indices
