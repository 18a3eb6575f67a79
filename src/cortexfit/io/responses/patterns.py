"""Reading each subject's response patterns, from which a search computes RDMs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.config.patterns import PatternFile
from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.image_names import NameIndex
from cortexfit.io.rdms.assembly import derive_subject_names
from cortexfit.io.rdms.roles import remove_session_number
from cortexfit.io.responses.labelled import LabelledResponses, find_columns, require_column
from cortexfit.io.responses.reader import join_responses, read_responses
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.responses.selection import TIME_TOLERANCE

# In order of precedence. Trials with different values have independent noise.
RUN_COLUMNS = ("run", "runs", "run_id", "run_number", "chunks", "repeat", "repetition")


@dataclass(frozen=True)
class Patterns:
    """The trials of one subject.

    Attributes
    ----------
    subject : str
        Empty if the subject has no name.
    values : (n_trials, n_channels, n_times) float array
        NaN where missing. A channel is a voxel, a neuron or a sensor.
    stimuli, runs : (n_trials,) int arrays
        The index of each trial's stimulus and run.
    run_origin : str
        What identifies the runs.
    channels : list of str
    times : (n_times,) float array
        The start of each bin in seconds after onset. Empty if there is no time axis.
    notes : list of str
        What was understood and assumed.
    """

    subject: str
    values: np.ndarray
    stimuli: np.ndarray
    runs: np.ndarray
    run_origin: str
    channels: list[str]
    times: np.ndarray
    notes: list[str]


def iterate_subject_patterns(
    spec: PatternFile, name: str, stimulus_names: Sequence[str], image_set: object
) -> Iterator[Patterns]:
    """Read one subject at a time. Files whose names differ only in a run number are one subject.

    Parameters
    ----------
    spec : PatternFile
    name : str
        The name of the target or model.
    stimulus_names : sequence of str
    image_set : object
        The path or description of the images, for error messages.
    """
    has_one_subject = len({remove_session_number(str(file)) for file in spec.path}) == 1
    subject_by_file = {} if has_one_subject else derive_subject_names(spec.path)
    sources_by_subject = defaultdict(list)
    for file in spec.path:
        source = ResponseSource(
            file, name, spec.reader_options, NameIndex(stimulus_names), image_set
        )
        sources_by_subject[subject_by_file.get(str(file), "")].append(source)
    for subject, sources in sources_by_subject.items():
        parts = [_read_file(source, spec) for source in sources]
        patterns = _concatenate_runs(parts, [source.file for source in sources])
        if spec.has_subject_axis:
            yield from _split_subjects(patterns)
        else:
            yield replace(patterns, subject=subject)


def have_equal_times(first: np.ndarray, second: np.ndarray) -> bool:
    """Test whether two time vectors, in seconds, are equal to within rounding."""
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=TIME_TOLERANCE)


def _read_file(source: ResponseSource, spec: PatternFile) -> Patterns:
    responses, regions = read_responses(source, keep_times=spec.window is None)
    distinct_regions = dict.fromkeys(filter(None, regions))
    if len(distinct_regions) > 1 and not spec.region:
        raise InputError(
            f"{source.file} has channels of {format_truncated_list(distinct_regions, 20)}. Set "
            "`region` to one, or to a list to pool them, and add a target for each other region."
        )
    stimuli, _ = join_responses(responses, source)
    if not len(stimuli):
        raise InputError(f"`exclude` covers every trial of {source.file}. Shorten it.")
    runs, run_origin = _get_runs(responses, stimuli, source, spec)
    times = np.empty(0) if responses.time_bins is None else responses.time_bins[:, 0]
    values = np.atleast_3d(responses.values)
    if (np.diff(times) < 0).any():
        values = values[:, :, times.argsort()]
    if len(np.unique(times)) < len(times):
        raise InputError(
            f"{source.file} has several time bins with one start. Set `window` to one."
        )
    return Patterns(
        "", values, stimuli, runs, run_origin, responses.neurons, np.sort(times), responses.notes
    )


def _get_runs(
    responses: LabelledResponses, stimuli: np.ndarray, source: ResponseSource, spec: PatternFile
) -> tuple[np.ndarray, str]:
    """Return each trial's run index, and a description of where the runs come from."""
    columns = responses.trial_columns
    names = find_columns(columns, RUN_COLUMNS)
    if spec.run_column:
        names = [require_column(columns, spec.run_column, "run_column", source.file)]
    if responses.repeat_indices is not None and (spec.has_subject_axis or not spec.run_column):
        return responses.repeat_indices, "the axis of repeats"
    if names:
        return pd.factorize(columns[names[0]])[0], repr(names[0])
    occurrences = pd.Series(stimuli).groupby(stimuli).cumcount().to_numpy()
    return occurrences, "the order of each stimulus's trials (set `run_column` if wrong)"


def _concatenate_runs(parts: list[Patterns], files: list[Path]) -> Patterns:
    """Join the files of one subject. Each file is one run."""
    first, *others = parts
    if not others:
        return first
    for part, file in zip(others, files[1:], strict=True):
        if part.channels != first.channels or not have_equal_times(part.times, first.times):
            raise InputError(
                f"{files[0]} and {file} are named as runs of one subject, but have different "
                "channels or times. Save the same in both, or name them as different subjects."
            )
    return replace(
        first,
        values=np.concatenate([part.values for part in parts]),
        stimuli=np.concatenate([part.stimuli for part in parts]),
        runs=np.repeat(np.arange(len(parts)), [len(part.runs) for part in parts]),
        run_origin="the files",
        notes=[*first.notes, f"{len(parts)} files are the runs of one subject"],
    )


def _split_subjects(patterns: Patterns) -> Iterator[Patterns]:
    """Yield each entry of an axis of subjects, which was read as an axis of repeats."""
    notes = [note.replace(" repeats", " subjects") for note in patterns.notes]
    for subject in np.unique(patterns.runs):
        trials = patterns.runs == subject
        yield replace(
            patterns,
            values=patterns.values[trials],
            stimuli=patterns.stimuli[trials],
            runs=patterns.runs[trials],
            notes=notes,
        )
