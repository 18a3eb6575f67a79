"""Selecting described RDMs, and arranging them by subject and time."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np

from cortexfit.config.search import RdmFile
from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.rdms.descriptors import INDEX_SUFFIX, DescriptorTable
from cortexfit.io.rdms.roles import ROLES, get_role, is_same_name, remove_session_number
from cortexfit.io.tables import parse_number
from cortexfit.statistics import compute_nan_mean

MAX_LISTED_VALUES = 20


def select_rdms(table: DescriptorTable, options: RdmFile, rdm_name: str | None) -> DescriptorTable:
    """Keep the rows that `key` (as `rdm_name`), `region` and `select` name, all of one region."""
    file = options.path[0]
    name_columns = [column for column in table.columns if get_role(column, options) == "name"]
    if rdm_name:
        if not name_columns:
            raise InputError(
                f"{file} has no named RDMs, so `key: {rdm_name}` has no effect. Remove it, or "
                "use `region` or `select`."
            )
        table = _filter_rows(table, name_columns[0], [rdm_name], "key")
    if options.region:
        column = _find_column(table, "region") or next(iter(name_columns), None)
        if column is None:
            raise InputError(
                f"{file} names no regions, so `region` has no effect. Remove it, or set `key`, "
                "`axes` or `descriptors` to say where the regions are."
            )
        table = _filter_rows(table, column, [options.region], "region")
    for name, values in options.select.items():
        column = _find_column(table, name)
        if column is None:
            raise InputError(
                f"{file} has no descriptor {name!r}. Correct `select`. "
                f"{suggest_names(name, table.columns)}"
            )
        table = _filter_rows(table, column, values, "select")
    regions = [region for region in dict.fromkeys(_get_role_values(table, "region")) if region]
    if len({region.casefold() for region in regions}) > 1:
        raise InputError(
            f"{file} holds RDMs of the regions {format_truncated_list(regions, MAX_LISTED_VALUES)}."
            " Set `region` to one, and add a target for each other region."
        )
    return table


def identify_subjects(table: DescriptorTable, options: RdmFile) -> tuple[np.ndarray, list[str]]:
    """Return each row's subject index, and the subjects' names, or [] if they have none."""
    name_by_file = derive_subject_names(options.path)
    subjects, file_names = np.full((2, len(table)), "", object)
    for file in dict.fromkeys(table.files):
        is_in_file = table.files == file
        subjects[is_in_file] = _identify_file_subjects(table.select_rows(is_in_file), options)
        if _count_distinct(subjects[is_in_file]) == 1:
            file_names[is_in_file] = name_by_file[file]
    if all(table.get_column("subject")):
        keys = [_get_role_values(table, role) for role in ROLES]
        # Files that give the same name to the same session have only numbered their own subjects.
        if _count_distinct(*keys) == _count_distinct(*keys, table.files):
            return _number_values(subjects), list(dict.fromkeys(subjects))
    if len(options.path) > 1 and all(file_names):
        return _number_values(file_names), list(dict.fromkeys(file_names))
    return _number_values(zip(table.files, subjects, strict=True)), []


def get_times(table: DescriptorTable, options: RdmFile) -> tuple[np.ndarray, str | None]:
    """Return each row's time in the unit of `window`, and a note on the time axis, if any."""
    file = options.path[0]
    labels = _get_role_values(table, "time")
    if not any(labels):
        uses_time = {
            "times": options.times,
            "window": options.window,
            "time_average": options.time_average == "scores",
        }
        for name, is_set in uses_time.items():
            if is_set:
                raise InputError(
                    f"{file} has no time axis, so `{name}` has no effect. Remove it, or name the "
                    "time axis with `axes` or `descriptors`."
                )
        return np.zeros(len(table)), None
    times = np.array([parse_number(label or "0") for label in labels], float)
    if np.isnan(times).any():
        raise InputError(
            f"{file} has the time {labels[np.isnan(times)][0]!r}, which is not a number. Save "
            "numbers, or use `select` with `descriptors: {NAME: ignore}`."
        )
    distinct_times, time_indices = np.unique(times, return_inverse=True)
    if options.times:
        steps = np.diff(distinct_times)
        if not np.allclose(steps, steps[:1], rtol=0.05, atol=0):
            raise InputError(
                f"{file} has its own, unevenly spaced times, which `times` cannot describe. "
                "Remove `times`, and give `window` in the file's unit."
            )
        times = options.times[0] + options.times[1] * time_indices
        origin = "from `times`"
    elif "time" in table.columns:
        origin = "the file's own"
    else:
        _check_index_window(options, len(distinct_times))
        origin = "numbered from 0, as the file has no times"
    return times, f"times {times.min():g} to {times.max():g} ({origin})"


def select_window(times: np.ndarray, options: RdmFile) -> np.ndarray:
    """Return the mask of the `times` inside `options.window`, including both ends."""
    if not options.window:
        return np.ones(len(times), bool)
    # Allows for times that were stored in single precision.
    tolerance = 1e-6 * np.abs(times).max()
    first, last = options.window
    is_in_window = (first - tolerance <= times) & (times <= last + tolerance)
    if not is_in_window.any():
        raise InputError(
            f"{options.path[0]} runs from {times.min():g} to {times.max():g}, with no time in the "
            f"window {list(options.window)}. Set `times: [FIRST, STEP]` in the window's unit."
        )
    return is_in_window


def check_time_points(table: DescriptorTable, subjects: np.ndarray, times: np.ndarray) -> None:
    """Raise InputError unless every subject has the same time points."""
    expected_times = np.unique(times[subjects == 0])
    for subject in range(1, subjects.max() + 1):
        subject_times = np.unique(times[subjects == subject])
        if not np.array_equal(subject_times, expected_times):
            files = dict.fromkeys(table.files[(subjects == 0) | (subjects == subject)])
            raise InputError(
                f"Subjects 1 and {subject + 1} of {' and '.join(files)} have different time points "
                f"({len(expected_times)} and {len(subject_times)} of them). Use the same for each."
            )


def average_sessions(
    values: np.ndarray, rows: np.ndarray, subjects: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Arrange `values[rows]` as (n_subjects, n_times, n_pairs), averaging those that coincide."""
    distinct_times, time_indices = np.unique(times, return_inverse=True)
    shape = (subjects.max() + 1, len(distinct_times), values.shape[1])
    group_indices = subjects * len(distinct_times) + time_indices
    if len(rows) == shape[0] * shape[1]:
        rows = rows[group_indices.argsort()]
        is_unchanged = np.array_equal(rows, np.arange(len(values)))
        return (values if is_unchanged else values[rows]).reshape(shape)
    rows_by_group = defaultdict(list)
    for row, group_index in zip(rows, group_indices, strict=True):
        rows_by_group[group_index].append(row)
    rdms = np.empty(shape)
    for group_index, group_rows in rows_by_group.items():
        rdms[divmod(group_index, shape[1])] = compute_nan_mean(values[group_rows], 0)
    return rdms


def list_unknown_descriptors(table: DescriptorTable, options: RdmFile) -> list[str]:
    """Return the columns that vary between the rows and have no role."""
    role_columns = [table.columns[role] for role in ROLES if role in table.columns]
    return [
        column
        for column, cells in table.columns.items()
        if get_role(column, options) not in ROLES
        and _count_distinct(cells) > 1
        and not any(np.array_equal(cells, values) for values in role_columns)
    ]


def _count_distinct(*columns: np.ndarray) -> int:
    """Return the number of distinct rows of `columns`."""
    return len(set(zip(*columns, strict=True)))


def _number_values(values: Iterable[Hashable]) -> np.ndarray:
    """Number the distinct values from 0, by first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _identify_file_subjects(table: DescriptorTable, options: RdmFile) -> np.ndarray:
    """Return an id for each RDM of one file, after checking that equal ids can be averaged."""
    file = table.files[0]
    subjects = _get_role_values(table, "subject")
    times = _get_role_values(table, "time")
    sessions = _get_role_values(table, "session")
    for column in list_unknown_descriptors(table, options):
        cells = table.columns[column]
        is_selected = any(is_same_name(name, column) for name in options.select)
        is_separating = _count_distinct(subjects, times, cells) > _count_distinct(subjects, times)
        if is_separating and not (is_selected and all(subjects)):
            values = list(dict.fromkeys(cells))
            selection = f"select: {{{column}: {values[0]}}}"
            if get_role(column, options) == "name":
                selection = f"key: {values[0]}"
            raise InputError(
                f"{file} holds RDMs that differ in {column} "
                f"({format_truncated_list(values, MAX_LISTED_VALUES)}), whose meaning is unknown. "
                f"Keep one with `{selection}`, or set `descriptors: {{{column}: ROLE}}` with one "
                f"of the roles {', '.join(ROLES)} or ignore."
            )
    if all(subjects):
        return subjects
    if any(subjects):
        raise InputError(f"{file} names the subject of only some RDMs. Name it for each.")
    if _count_distinct(times, sessions) == 1:
        return table.rdm_indices.astype(str)
    if _count_distinct(times, sessions) < len(table):
        raise InputError(
            f"{file} holds several RDMs for one time or session, and names no subjects. Save a "
            "`subject` descriptor, or name the one that holds them in `descriptors`."
        )
    return subjects


def _get_role_values(table: DescriptorTable, role: str) -> np.ndarray:
    """Return each row's descriptor for `role`, or else its index along that axis, or else ""."""
    values = table.get_column(role)
    return np.where(values != "", values, table.get_column(role + INDEX_SUFFIX))


def _find_column(table: DescriptorTable, name: str) -> str | None:
    for requested_name in (name, name + INDEX_SUFFIX):
        for column in table.columns:
            if is_same_name(requested_name, column):
                return column
    return None


def _filter_rows(
    table: DescriptorTable, column: str, values: list[str], option: str
) -> DescriptorTable:
    """Keep the rows that have one of `values`, in any letter case unless that is ambiguous."""
    cells = table.columns[column]
    casefolded_cells = np.array([cell.casefold() for cell in cells], object)
    keep_mask = np.zeros(len(table), bool)
    for value in values:
        is_match = cells == value
        if not is_match.any():
            is_match = casefolded_cells == value.casefold().removesuffix(".0")
        if not is_match.any():
            raise InputError(
                f"{table.files[0]} has no {column} {value!r}. Correct `{option}`. "
                f"{suggest_names(value, dict.fromkeys(cells), MAX_LISTED_VALUES)}"
            )
        keep_mask |= is_match
    return table.select_rows(keep_mask)


def _check_index_window(options: RdmFile, time_count: int) -> None:
    """Raise InputError if a window on time points without times cannot be a range of indices."""
    if options.window and not all(bound in range(time_count) for bound in options.window):
        raise InputError(
            f"{options.path[0]} has no times, so it runs from 0 to {time_count - 1}, which does "
            f"not fit the window {list(options.window)}. Set `times: [FIRST, STEP]` in the "
            "window's unit."
        )


def derive_subject_names(files: list[Path]) -> dict[str, str]:
    """Name each file's subject by the words of its path that some other file lacks, such as sub01.

    Session and run numbers are omitted, unless the paths differ in nothing else.
    """
    stems = {str(file): str(file.with_suffix("")) for file in files}
    subject_stems = {file: remove_session_number(stem) for file, stem in stems.items()}
    if len(set(subject_stems.values())) > 1:
        stems = subject_stems
    words = {file: re.findall(r"[^\W_]+", stem) for file, stem in stems.items()}
    common_words = set.intersection(*map(set, words.values()))
    names = {
        file: "_".join(word for word in file_words if word not in common_words)
        for file, file_words in words.items()
    }
    if "" in names.values() or len(set(names.values())) < len(set(stems.values())):
        return {file: file for file in names}
    return names
