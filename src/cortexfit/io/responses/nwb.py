"""Spike counts and calcium signals from Neurodata Without Borders (NWB) files."""

from pathlib import Path
from typing import Any

import numpy as np

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.read_errors import import_optional_dependency, wrap_read_errors
from cortexfit.io.responses.column_names import REGION_COLUMNS
from cortexfit.io.responses.labelled import (
    Columns,
    LabelledResponses,
    convert_to_strings,
    find_columns,
)
from cortexfit.io.responses.nwb_presentations import read_presentations, read_scalar_columns
from cortexfit.io.responses.recording import ResponseSource

# A window longer than this multiple of the median trial duration is probably in milliseconds.
MAX_WINDOW_RATIO = 10
# In seconds: the lower bound on the trial duration in that check, and the rounding tolerance.
MIN_TRIAL_DURATION = 0.1
TIME_TOLERANCE = 1e-9
UNITS_KEY = "units"


def read_nwb(source: ResponseSource) -> LabelledResponses:
    """Count each unit's spikes, or average each ROI's trace, in the `window` after each onset.

    A response is NaN if the trial has no onset, or if its window overlaps `invalid_times` or is
    not covered by the unit's `obs_intervals` or by the trace.
    """
    window = source.require_window()
    pynwb = import_optional_dependency("pynwb", "nwb", source.file)
    with (
        wrap_read_errors(source.file, "Check it with pynwb."),
        pynwb.NWBHDF5IO(source.file, "r") as nwb_io,
    ):
        nwb_file = nwb_io.read()
        key, signal = _choose_signal(nwb_file, source)
        presentations = read_presentations(nwb_file, source)
        _check_window_duration(window, presentations.durations, source.file)

        window_starts = presentations.onsets + window[0]
        window_stops = presentations.onsets + window[1]
        if key == UNITS_KEY:
            values = _count_spikes(signal, window_starts, window_stops)
            neuron_ids = signal.id[:]
            neuron_columns = _read_unit_regions(signal, nwb_file.electrodes)
            operation = "counted spikes"
        else:
            values = _average_traces(signal, window_starts, window_stops, source.file)
            neuron_ids = np.asarray(signal.rois.table.id[:])[signal.rois.data[:]]
            location = signal.rois.table.imaging_plane.location
            neuron_columns = {"region": convert_to_strings([location] * len(neuron_ids))}
            operation = f"averaged {key}"
        values[np.isnan(presentations.onsets)] = np.nan
        if nwb_file.invalid_times is not None:
            values[_has_overlap(nwb_file.invalid_times, window_starts, window_stops)] = np.nan

    note = f"{operation} from {window[0]:g} to {window[1]:g} s after {presentations.description}"
    neurons = list(convert_to_strings(neuron_ids))
    return LabelledResponses(values, presentations.columns, neurons, neuron_columns, notes=[note])


def _choose_signal(nwb_file: Any, source: ResponseSource) -> tuple[str, Any]:
    """Return the key and the object of the units table or of a RoiResponseSeries."""
    from pynwb.ophys import RoiResponseSeries

    signals = {
        _get_path(series): series
        for series in nwb_file.objects.values()
        if isinstance(series, RoiResponseSeries)
    }
    if nwb_file.units is not None and "spike_times" in nwb_file.units.colnames:
        signals[UNITS_KEY] = nwb_file.units
    if not signals:
        raise InputError(
            f"{source.file} has neither a units table with spike_times nor a RoiResponseSeries. "
            "Save it with one."
        )
    key = source.options.key
    expected_path = f".{key}.".replace("/", ".").lower()
    matches = [name for name in signals if not key or expected_path in f".{name}.".lower()]
    if not matches:
        raise InputError(f"{source.file} has no series {key!r}. {suggest_names(key, signals)}")
    if len(matches) > 1:
        raise InputError(
            f"{source.file} contains {format_truncated_list(sorted(matches), 20)}. Set `key` to "
            "the one to read."
        )
    return matches[0], signals[matches[0]]


def _get_path(container: Any) -> str:
    """Return the dotted names of an NWB object and its parents, without the file's."""
    if container.parent.parent is None:
        return container.name
    return f"{_get_path(container.parent)}.{container.name}"


def _read_unit_regions(units: Any, electrodes: Any) -> Columns:
    """Read a region column of the units table, or else the location of each unit's electrode."""
    columns = read_scalar_columns(units)
    if names := find_columns(columns, (*REGION_COLUMNS, "location")):
        return {"region": columns[names[0]]}
    if "electrodes" in units.colnames:
        column = units["electrodes"]
        # A ragged column holds the cumulative end offset of each unit's electrodes.
        region = getattr(column, "target", column)
        rows = np.asarray(region.data[:])
        offsets = np.arange(1, len(rows) + 1) if region is column else column.data[:]
        locations = convert_to_strings(region.table["location"][:])
        regions = [
            "+".join(dict.fromkeys(unit_locations))
            for unit_locations in np.split(locations[rows], offsets[:-1])
        ]
    elif "peak_channel_id" in columns and electrodes is not None:  # the Allen Institute's files
        ids = convert_to_strings(electrodes.id[:])
        location_by_id = dict(zip(ids, electrodes["location"][:], strict=True))
        regions = [location_by_id.get(channel, "") for channel in columns["peak_channel_id"]]
    elif "electrode_group" in units.colnames:
        regions = [group.location for group in units["electrode_group"][:]]
    else:
        return {}
    return {"region": convert_to_strings(regions)}


def _average_traces(
    series: Any, window_starts: np.ndarray, window_stops: np.ndarray, file: Path
) -> np.ndarray:
    """Return (n_trials, n_rois) means of the samples in [start, stop), or NaN if there are none."""
    times = np.asarray(series.get_timestamps()[:])
    roi_count = len(series.rois.data)
    if series.data.shape not in ((len(times), roi_count), (len(times) * roi_count,)):
        raise InputError(
            f"{series.name} in {file} has shape {series.data.shape}; expected {len(times)} times "
            f"x {roi_count} ROIs. Save it with time first."
        )
    start_indices = times.searchsorted(window_starts - TIME_TOLERANCE)
    stop_indices = times.searchsorted(window_stops - TIME_TOLERANCE)
    period = np.median(np.diff(times)) + TIME_TOLERANCE
    is_covered = (window_starts > times[0] - period) & (window_stops <= times[-1] + period)
    trial_indices = np.flatnonzero(is_covered & (start_indices < stop_indices))
    if not len(trial_indices):
        raise InputError(
            f"No `window` contains a sample of {series.name} in {file}, which has one every "
            f"{period:.3g} s. Lengthen `window`."
        )
    means = np.full((len(window_starts), roi_count), np.nan)
    for index in trial_indices:
        samples = series.data[start_indices[index] : stop_indices[index]]
        means[index] = np.mean(samples, axis=0, dtype=float)
    return means * series.conversion + series.offset


def _check_window_duration(
    window: tuple[float, float], trial_durations: np.ndarray, file: Path
) -> None:
    durations = trial_durations[np.isfinite(trial_durations)]
    if not len(durations):
        return
    trial_duration = max(np.median(durations), MIN_TRIAL_DURATION)
    if window[1] - window[0] > MAX_WINDOW_RATIO * trial_duration:
        raise InputError(
            f"`window` {list(window)} is over {MAX_WINDOW_RATIO} times as long as the trials of "
            f"{file}. Specify it in seconds."
        )


def _count_spikes(units: Any, window_starts: np.ndarray, window_stops: np.ndarray) -> np.ndarray:
    """Return (n_trials, n_units) counts in [start, stop), with NaN where a unit is unobserved."""
    counts = np.empty((len(window_starts), len(units)))
    for unit_index in range(len(units)):
        spike_times = np.sort(units["spike_times"][unit_index])
        start_indices = spike_times.searchsorted(window_starts)
        stop_indices = spike_times.searchsorted(window_stops)
        counts[:, unit_index] = stop_indices - start_indices
        if "obs_intervals" in units.colnames:
            intervals = units["obs_intervals"][unit_index]
            counts[~_is_covered(intervals, window_starts, window_stops), unit_index] = np.nan
    return counts


def _is_covered(intervals: Any, window_starts: np.ndarray, window_stops: np.ndarray) -> np.ndarray:
    """Test whether the union of the (n_intervals, 2) `intervals` contains each window."""
    starts, stops = np.sort(np.reshape(intervals, (-1, 2)), axis=0).T
    # Merge adjacent intervals, since a file may store one for each trial.
    is_gap = ~(stops[:-1] + TIME_TOLERANCE >= starts[1:])
    merged_starts = np.r_[starts[:1], starts[1:][is_gap]]
    merged_stops = np.r_[stops[:-1][is_gap], stops[-1:]]
    # The stop time of the last interval that starts by each window's start; -inf if there is none.
    preceding_counts = merged_starts.searchsorted(window_starts + TIME_TOLERANCE)
    covered_until = np.r_[-np.inf, merged_stops][preceding_counts]
    return window_stops - TIME_TOLERANCE <= covered_until


def _has_overlap(
    interval_table: Any, window_starts: np.ndarray, window_stops: np.ndarray
) -> np.ndarray:
    """Test whether each window overlaps any row of an NWB TimeIntervals table."""
    has_overlap = np.zeros(len(window_starts), bool)
    intervals = zip(interval_table["start_time"][:], interval_table["stop_time"][:], strict=True)
    for start, stop in intervals:
        has_overlap |= (start < window_stops) & (window_starts < stop)
    return has_overlap
