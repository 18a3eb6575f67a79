"""Reading a response file of any supported format."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.arrays import ARRAY_SUFFIXES
from cortexfit.io.responses.arrays import read_response_array
from cortexfit.io.responses.brainio import read_brainio
from cortexfit.io.responses.column_names import TRIAL_COLUMNS
from cortexfit.io.responses.image_join import NO_IMAGE, join_trials
from cortexfit.io.responses.labelled import LabelledResponses, combine_codes, find_columns
from cortexfit.io.responses.mne_epochs import read_mne_epochs
from cortexfit.io.responses.nifti import NIFTI_SUFFIXES, read_nifti
from cortexfit.io.responses.nwb import read_nwb
from cortexfit.io.responses.recording import MAX_RESPONSES, Recording, ResponseSource
from cortexfit.io.responses.repeats import check_neuron_owners
from cortexfit.io.responses.selection import (
    average_window,
    drop_failed_trials,
    select_regions,
    select_session,
)
from cortexfit.io.responses.tables import read_trial_table
from cortexfit.io.tables import TABLE_SUFFIXES, is_summary_name


class FileFormat(NamedTuple):
    """A format's reader, and the options that it uses and some other format does not."""

    read: Callable[[ResponseSource], LabelledResponses]
    keys: tuple[str, ...]


_TABLE_KEYS = ("axes", "neuron_columns", "response_column")
FORMATS_BY_SUFFIX = {
    **dict.fromkeys(ARRAY_SUFFIXES, FileFormat(read_response_array, ("key", "axes", "times"))),
    **dict.fromkeys(TABLE_SUFFIXES, FileFormat(read_trial_table, _TABLE_KEYS)),
    ".xlsx": FileFormat(read_trial_table, ("key", *_TABLE_KEYS)),
    ".nwb": FileFormat(read_nwb, ("key", "intervals", "onset_column")),
    ".fif": FileFormat(read_mne_epochs, ()),
    ".nc": FileFormat(read_brainio, ("key",)),
    **dict.fromkeys(NIFTI_SUFFIXES, FileFormat(read_nifti, ("mask", "trials"))),
}


def read_recording(source: ResponseSource) -> Recording:
    """Read `source.file` according to its suffix, apply the options, and join it to the images.

    Returns
    -------
    Recording
        The successful trials that have a response and an image.

    Raises
    ------
    InputError
        If the file is ambiguous, or cannot use one of the options.
    """
    responses, regions = read_responses(source)
    image_indices, excluded_images = join_responses(responses, source)
    if np.count_nonzero(np.bincount(image_indices)) * len(responses.neurons) > MAX_RESPONSES:
        raise InputError(
            f"{source.file} has over {MAX_RESPONSES:,} images x neurons. Divide its neurons "
            "between two fits."
        )
    recording = Recording(
        responses.values,
        image_indices,
        _number_trials(responses, image_indices),
        responses.neurons,
        regions,
        excluded_images,
        responses.notes,
    )
    return _apply_min_repeats(recording, source)


def read_responses(
    source: ResponseSource, keep_times: bool = False
) -> tuple[LabelledResponses, list[str]]:
    """Read the successful trials that have a response, and return them with each neuron's region.

    The time axis is averaged over the `window`, unless `keep_times` is true.
    """
    responses = _get_format(source).read(source)
    _check_neurons(responses, source)
    select_session(responses, source)
    drop_failed_trials(responses, source)
    regions = select_regions(responses, source)
    # Spike times are counted in the window as they are read.
    if source.file.suffix.lower() != ".nwb" and not keep_times:
        average_window(responses, source)
    responses.filter_trials(np.isfinite(np.atleast_3d(responses.values)).any(axis=(1, 2)))
    if not len(responses.values):
        raise InputError(f"{source.file} has no responses yet. Check that it is complete.")
    return responses, regions


def join_responses(
    responses: LabelledResponses, source: ResponseSource
) -> tuple[np.ndarray, np.ndarray]:
    """Apply `join_trials`, and drop the trials that have no image or an excluded one, in place."""
    image_indices, excluded_images = join_trials(responses, source)
    check_neuron_owners(responses, image_indices, source)
    keep_mask = ~np.isin(image_indices, [NO_IMAGE, *excluded_images])
    responses.filter_trials(keep_mask)
    return image_indices[keep_mask], excluded_images


def _get_format(source: ResponseSource) -> FileFormat:
    """Return the file's format, or raise InputError if an option belongs to another format."""
    suffix = next(filter(source.file.name.lower().endswith, FORMATS_BY_SUFFIX), None)
    if suffix is None:
        raise InputError(
            f"{source.file} has an unsupported suffix. Use one of {', '.join(FORMATS_BY_SUFFIX)}."
        )
    file_format = FORMATS_BY_SUFFIX[suffix]
    for other_format in FORMATS_BY_SUFFIX.values():
        for key in other_format.keys:
            if getattr(source.options, key) and key not in file_format.keys:
                raise InputError(
                    f"Session {source.session} sets `{key}`, which a {suffix} file such as "
                    f"{source.file} cannot use. Remove it."
                )
    return file_format


def _check_neurons(responses: LabelledResponses, source: ResponseSource) -> None:
    duplicates = [name for name, count in Counter(responses.neurons).items() if count > 1]
    if duplicates:
        raise InputError(
            f"{source.file} has several neurons named {format_truncated_list(duplicates)}. Give "
            "each a unique name."
        )
    summaries = list(filter(is_summary_name, responses.neurons))
    if 0 < len(summaries) < len(responses.neurons):
        raise InputError(
            f"{source.file} lists {summaries[0]!r} among its neurons, which may be a summary of "
            "the others. Remove it, or rename it if it is a neuron."
        )
    if not responses.neurons:
        raise InputError(f"{source.file} has no neurons. Check that it is complete.")


def _number_trials(responses: LabelledResponses, image_indices: np.ndarray) -> np.ndarray:
    """Return the file's trial or repeat numbers if they order each image's trials, else its order.

    A number that occurs twice for one image restarts in each block, and gives no order.
    """
    for name in find_columns(responses.trial_columns, TRIAL_COLUMNS):
        cells = responses.trial_columns[name].tolist()
        if all(map(str.isdecimal, cells)):  # the usual case, for which pandas is slow
            numbers = np.fromiter(map(float, cells), float)
        else:
            numbers = pd.to_numeric(np.array(cells, object), errors="coerce").astype(float)
        if np.isfinite(numbers).all() and _are_pairs_distinct(numbers, image_indices):
            return numbers
    return np.arange(len(image_indices))


def _are_pairs_distinct(numbers: np.ndarray, image_indices: np.ndarray) -> bool:
    codes = combine_codes(image_indices, pd.factorize(numbers)[0])
    return bool(codes.max(initial=-1) + 1 == len(numbers))


def _apply_min_repeats(recording: Recording, source: ResponseSource) -> Recording:
    """Drop the images that have under `min_repeats` trials, counting those of their copies."""
    indices = recording.image_indices
    if source.first_copies is not None:
        indices = source.first_copies[indices]
    keep_mask = np.bincount(indices)[indices] >= source.options.min_repeats
    if keep_mask.all():
        return recording
    dropped_count = len(np.unique(indices[~keep_mask]))
    return replace(
        recording,
        values=recording.values[keep_mask],
        image_indices=recording.image_indices[keep_mask],
        trial_numbers=recording.trial_numbers[keep_mask],
        notes=[*recording.notes, f"dropped {dropped_count} images with too few repeats"],
    )
