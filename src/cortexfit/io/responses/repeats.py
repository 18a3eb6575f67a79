"""Telling repeats from rows that are time bins, trial epochs, subjects or regions."""

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.responses.column_names import (
    REGION_COLUMNS,
    SUBJECT_COLUMNS,
    TIME_COLUMNS,
    TRIAL_COLUMNS,
    is_counter_name,
)
from cortexfit.io.responses.image_join import find_image_column
from cortexfit.io.responses.labelled import (
    Columns,
    LabelledResponses,
    combine_codes,
    find_columns,
    normalise_ids,
)
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.responses.selection import convert_sample_times
from cortexfit.io.tables import MISSING, is_numeric, parse_number


def group_rows(
    columns: Columns,
    row_neurons: np.ndarray,
    is_failed: np.ndarray,
    source: ResponseSource,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Assign each row of a table to a trial and a time bin.

    Parameters
    ----------
    columns : dict of str to array of str
        The rows' trial metadata.
    row_neurons : (n_rows,) int array
        The index of each row's neuron. All are 0 in a table with a column for each neuron.
    is_failed : (n_rows,) bool array
    source : ResponseSource
    notes : list of str
        Receives the assumed unit of time.

    Returns
    -------
    row_trials, row_bins : (n_rows,) int arrays
        Trials are numbered in order of first appearance.
    time_bins : (n_times, 2) float array or None
    """
    image_column = find_image_column(columns, source)
    trial_names = find_columns(columns, TRIAL_COLUMNS)[:1]
    key_names = [*filter(None, [image_column]), *trial_names]
    key_codes = [normalise_ids(columns[name])[0] for name in key_names]
    trial_codes = combine_codes(is_failed, *key_codes)
    row_bins = np.zeros(len(is_failed), int)
    time_bins = None
    row_codes = combine_codes(trial_codes, row_neurons)
    if row_codes.max() + 1 == len(row_codes):
        return trial_codes, row_bins, time_bins

    if image_column and (time_column := _find_time_column(columns, key_codes[0])):
        codes, cells = pd.factorize(columns[time_column])
        times, bin_indices = np.unique(list(map(parse_number, cells)), return_inverse=True)
        row_bins = bin_indices[codes]
        time_bins = convert_sample_times(times, time_column, notes)
        row_codes = combine_codes(row_codes, row_bins)
    if trial_names:
        _check_trial_epochs(columns, row_codes, source)
    # Keys can repeat despite a trial column, because trial numbers may restart in each block.
    occurrences = pd.Series(row_codes).groupby(row_codes).cumcount().to_numpy()
    return combine_codes(trial_codes, occurrences), row_bins, time_bins


def check_neuron_owners(
    responses: LabelledResponses, image_indices: np.ndarray, source: ResponseSource
) -> None:
    """Raise InputError if one neuron has responses to one image from two subjects or regions.

    A column that is constant for each image describes the images, as `animal` or `area` may.
    """
    names = (*SUBJECT_COLUMNS, "participant", *REGION_COLUMNS)
    for name in find_columns(responses.trial_columns, names):
        codes, values = normalise_ids(responses.trial_columns[name])
        is_named = np.array([value.lower() not in MISSING for value in values], bool)
        if is_named.sum() < 2:
            continue
        is_recorded = (
            np.isfinite(np.atleast_3d(responses.values)).any(axis=2) & is_named[codes, None]
        )
        by_owner = pd.DataFrame(is_recorded).groupby([image_indices, codes]).any()
        if (by_owner.groupby(level=0).sum() > 1).any(axis=None):
            raise InputError(
                f"{source.file} has the same neurons under {format_truncated_list(values)} in "
                f"{name!r}, so their trials may not be repeats. Save each as a session of its "
                "own, or remove the column if the neurons are the same."
            )


def _find_time_column(columns: Columns, image_codes: np.ndarray) -> str | None:
    """Return the column of time bins. Unlike a clock, it has the same few values in every trial."""
    for name in find_columns(columns, (*TIME_COLUMNS, "bin")):
        codes, times = pd.factorize(columns[name])
        if len(times) > 1 and all(is_numeric(time) and time for time in times):
            image_counts = pd.Series(image_codes).groupby(codes).nunique()
            if image_counts.min() > max(1, (image_codes.max() + 1) / 2):
                return name
    return None


def _check_trial_epochs(columns: Columns, row_codes: np.ndarray, source: ResponseSource) -> None:
    """Raise InputError if most trials have a row for each value of a column of unknown meaning."""
    key_count = row_codes.max() + 1
    if 3 * key_count > 2 * len(row_codes):
        return
    counter_codes = [pd.factorize(columns[name])[0] for name in filter(is_counter_name, columns)]
    row_codes = combine_codes(row_codes, *counter_codes)
    if row_codes.max() + 1 > key_count:
        return
    for name, cells in columns.items():
        codes, values = pd.factorize(cells)
        has_few_values = 1 < len(values) <= np.bincount(row_codes).max()
        if has_few_values and combine_codes(row_codes, codes).max() + 1 == len(row_codes):
            raise InputError(
                f"{source.file} has several rows for each trial, which differ in {name!r} "
                f"({format_truncated_list(values)}). Keep the rows of one value, or rename the "
                "column to `time` if it holds time bins, or to `block` if the rows are repeats."
            )
