"""Reading RDM files of any supported format, in the order of an image set."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cortexfit.config.search import RdmFile
from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.arrays import ARRAY_SUFFIXES
from cortexfit.io.image_names import NameIndex
from cortexfit.io.rdms import assembly
from cortexfit.io.rdms.arrays import read_rdm_array
from cortexfit.io.rdms.descriptors import (
    DescriptorTable,
    concatenate_descriptors,
    tabulate_descriptors,
)
from cortexfit.io.rdms.joining import join_to_images
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.rsatoolbox import HDF5_SUFFIXES, read_rsatoolbox
from cortexfit.io.rdms.tables import read_rdm_table
from cortexfit.io.tables import TABLE_SUFFIXES, is_summary_name
from cortexfit.statistics import compute_nan_mean


class SubjectRdms(NamedTuple):
    """The RDMs of one target or model.

    Attributes
    ----------
    values : (n_subjects, n_times, n_pairs) float array
        Dissimilarities in SciPy's condensed order, with NaN for missing pairs. n_times is 1 if
        the RDMs were averaged over time.
    subject_names : list of str
        Empty if neither descriptors nor file names identify the subjects.
    notes : list of str
        What was understood, and what was assumed.
    times : (n_times,) float array
        Empty unless each time point is to be scored separately.
    """

    values: np.ndarray
    subject_names: list[str]
    notes: list[str]
    times: np.ndarray


def read_subject_rdms(spec: RdmFile, image_names: Sequence[str], image_set: object) -> SubjectRdms:
    """Read the RDMs of one target or model, from one file or from several.

    Parameters
    ----------
    spec : RdmFile
    image_names : sequence of str
        The images, in the order of the result. A file with labels is joined to them by name, and
        any other by position.
    image_set : object
        The path or description of the images, for error messages.
    """
    name_index = NameIndex(image_names)
    blocks = []
    tables = []
    notes = []
    rdm_name = None
    for file in spec.path:
        source = RdmSource(file, spec, name_index, image_set)
        rdms = _read_file(source)
        joined_values, join_note = join_to_images(source, rdms)
        table, axis_notes = tabulate_descriptors(source, rdms)
        blocks.append(joined_values.reshape(-1, joined_values.shape[-1]))
        tables.append(table)
        notes += [*rdms.notes, join_note, *axis_notes]
        rdm_name = rdm_name or rdms.rdm_name
    table = assembly.select_rdms(concatenate_descriptors(tables), spec, rdm_name)
    all_values = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    result = _arrange_rdms(all_values, table, spec)
    _check_not_constant(result.values, spec.path[0])
    values = 1 - result.values if spec.kind == "similarity" else result.values
    return result._replace(values=values, notes=[*dict.fromkeys(notes), *result.notes])


def read_rdms(spec: RdmFile, image_names: Sequence[str], image_set: object) -> np.ndarray:
    """Return only the (n_subjects, n_times, n_pairs) values of `read_subject_rdms`."""
    return read_subject_rdms(spec, image_names, image_set).values


def _read_file(source: RdmSource) -> LabelledRdms:
    """Dispatch to the reader for the file's suffix."""
    suffix = source.file.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return read_rdm_table(source)
    if suffix in HDF5_SUFFIXES:
        return read_rsatoolbox(source)
    if suffix in ARRAY_SUFFIXES:
        return read_rdm_array(source)
    suffixes = ", ".join([*ARRAY_SUFFIXES, *HDF5_SUFFIXES, *TABLE_SUFFIXES])
    raise InputError(f"{source.file} has an unsupported suffix. Use one of {suffixes}.")


def _arrange_rdms(values: np.ndarray, table: DescriptorTable, spec: RdmFile) -> SubjectRdms:
    """Arrange the rows of (n_rdms, n_pairs) `values` that `table` lists by subject and time."""
    subjects, subject_names = assembly.identify_subjects(table, spec)
    summaries = list(filter(is_summary_name, subject_names))
    if 0 < len(summaries) < len(subject_names):
        raise InputError(
            f"{spec.path[0]} lists {summaries[0]!r} among its subjects, which may be a summary of "
            "the others. Remove it, or list the subjects in `select`."
        )
    times, time_note = assembly.get_times(table, spec)
    assembly.check_time_points(table, subjects, times)
    is_in_window = assembly.select_window(times, spec)
    rows = table.rdm_indices[is_in_window]
    times = times[is_in_window]
    rdms = assembly.average_sessions(values, rows, subjects[is_in_window], times)

    notes = []
    if "region" in table.columns:
        notes.append(f"region {max(table.columns['region'])}")
    if len(table) < len(values):
        notes.append(f"{len(table)} of {len(values)} RDMs selected")
    if subject_names:
        notes.append(f"subjects {format_truncated_list(subject_names, 20)}")
    if len(rows) > rdms.shape[0] * rdms.shape[1]:
        notes.append(f"{len(rows)} RDMs averaged as sessions within {len(rdms)} subjects")
    time_average = spec.time_average or ("rdms" if spec.window else None)
    if time_note and not time_average:
        notes.append(time_note)
    elif time_note:
        notes.append(
            f"{time_note}; the {time_average} of {rdms.shape[1]} time points, from "
            f"{times.min():g} to {times.max():g}, are averaged"
        )
    unknown_descriptors = assembly.list_unknown_descriptors(table, spec)
    if unknown_descriptors:
        notes.append(f"unused descriptors: {format_truncated_list(unknown_descriptors, 20)}")
    if time_average == "rdms":
        rdms = compute_nan_mean(rdms, 1)[:, None]
    is_time_resolved = not time_average and rdms.shape[1] > 1
    return SubjectRdms(
        rdms, subject_names, notes, np.unique(times) if is_time_resolved else np.empty(0)
    )


def _check_not_constant(rdms: np.ndarray, file: Path) -> None:
    """Raise InputError unless every RDM has at least two distinct finite values."""
    for subject_number, subject_rdms in enumerate(rdms, start=1):
        for rdm in subject_rdms:
            if not np.fmin.reduce(rdm) < np.fmax.reduce(rdm):
                raise InputError(f"RDM {subject_number} of {file} is constant or empty. Remove it.")
