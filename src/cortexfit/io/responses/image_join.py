"""Identifying the image of each trial, from its labels or else from its position."""

import re
from collections.abc import Collection
from itertools import filterfalse
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.image_listing import IMAGE_SUFFIXES
from cortexfit.io.responses.column_names import (
    IMAGE_COLUMNS,
    INDEX_COLUMNS,
    is_counter_name,
    is_stimulus_name,
)
from cortexfit.io.responses.image_lists import resolve_image_list
from cortexfit.io.responses.labelled import (
    LabelledResponses,
    TableColumns,
    find_columns,
    locate_trial,
    require_column,
)
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.responses.stimulus_ids import normalise_label
from cortexfit.io.tables import MISSING, is_numeric

# The value of `stimulus_column` that joins by order, whatever labels the file has.
BY_POSITION = "position"
# The entry of `exclude` that also covers trials with an empty label.
BLANK = "blank"
NO_IMAGE = -1

_TIMESTAMP = re.compile(r"(\d+[-/:.h_ T]([A-Za-z]{3}[- ])?){2}.*")


def join_trials(
    responses: LabelledResponses, source: ResponseSource
) -> tuple[np.ndarray, np.ndarray]:
    """Find the image of each trial, and interpret `exclude`.

    Returns
    -------
    image_indices : (n_trials,) int array
        `NO_IMAGE` for a trial whose label is not an image, and is in `exclude`.
    excluded_images : int array
        The indices of the images in `exclude`.
    """
    exclude = source.options.exclude
    column = find_image_column(responses.trial_columns, source)
    if column is None:
        return _join_by_position(responses, source), resolve_image_list(source, exclude)

    codes, labels = pd.factorize(responses.trial_columns[column])
    unmatched_keys = {
        _get_exclusion_key(label)
        for label in set(responses.unfiltered_columns[column].tolist())
        if not source.lookup.find_matches(label)
    }
    blank_keys = unmatched_keys & set(map(_get_exclusion_key, exclude))
    is_image = np.ones(len(labels), bool)
    for code, key in enumerate(map(_get_exclusion_key, labels) if unmatched_keys else ()):
        is_image[code] = key not in blank_keys
        if is_image[code] and labels[code].lower() in MISSING and key in unmatched_keys:
            location = locate_trial(source.file, responses.lines, int(np.argmax(codes == code)))
            raise InputError(
                f"{location} names no image in {column!r} for a trial with responses. Fill in the "
                f"label, or set `exclude: {BLANK}`."
            )
    image_indices = np.full(len(labels), NO_IMAGE)
    image_indices[is_image] = _resolve_labels(list(labels[is_image]), column, source)

    via = f" and {source.options.stimuli.name}" if source.options.stimuli else ""
    responses.notes.append(f"joined to images by name, through {column!r}{via}")
    if not is_image.all():
        responses.notes.append(
            f"dropped {(~is_image[codes]).sum()} trials without an image: "
            f"{format_truncated_list(sorted(blank_keys))}"
        )
    # A session need not have any blank trials for `exclude: blank` to be valid.
    entries = [
        entry
        for entry in exclude
        if source.lookup.find_matches(entry)
        or _get_exclusion_key(entry) not in {BLANK, *blank_keys}
    ]
    return image_indices[codes], resolve_image_list(source, entries)


def find_image_column(columns: TableColumns, source: ResponseSource) -> str | None:
    """Return the column that labels the images, or None if no column has that name or content.

    Raises
    ------
    InputError
        If several columns name different images, and `stimulus_column` is not set.
    """
    name = source.options.stimulus_column
    if name == BY_POSITION and name not in columns:
        return None
    if name:
        return require_column(columns, name, "stimulus_column", source.file)

    candidates = list_image_columns(columns, source)
    if len(candidates) < 2:
        return next(iter(candidates or find_columns(columns, IMAGE_COLUMNS)), None)
    standard_columns = find_columns(candidates, IMAGE_COLUMNS)
    text_columns = [name for name in candidates if not _is_numeric_column(columns[name])]
    # Numbers may match numeric file names by chance, so they never override a column of text.
    if set(standard_columns) & set(text_columns):
        candidates = [name for name in standard_columns if name in text_columns]
    elif standard_columns:
        candidates = standard_columns + text_columns
    elif text_columns:
        candidates = text_columns
    matches = (_match_column(columns[name], source).tobytes() for name in candidates)
    if len(candidates) > 1 and len(set(matches)) > 1:
        raise InputError(
            f"The columns {format_truncated_list(candidates, 10)} of {source.file} name different "
            f"images of {source.image_set}. Set `stimulus_column` to one of them."
        )
    return candidates[0]


def list_image_columns(columns: TableColumns, source: ResponseSource) -> list[str]:
    """Return the columns in which a value matches an image. Numbers also need a suitable name."""
    return [
        name
        for name, cells in columns.items()
        if cells.dtype.kind != "f"
        and (is_stimulus_name(name) or not _is_numeric_column(cells))
        and (
            any(map(source.lookup.find_matches, cells[:1]))  # the usual case, without a full pass
            or any(map(source.lookup.find_matches, pd.unique(cells)))
        )
    ]


def _is_numeric_column(cells: np.ndarray) -> bool:
    """Test whether most of the distinct values, apart from missing ones, are numbers."""
    values = cells.tolist()
    if "".join(values).isdecimal():  # trial numbers, of which there are many
        return True
    values = [value for value in set(values) if value.lower() not in MISSING]
    return 2 * sum(map(is_numeric, values)) >= len(values)


def _match_column(cells: np.ndarray, source: ResponseSource) -> np.ndarray:
    codes, labels = pd.factorize(cells)
    matches = [source.lookup.find_matches(label) or [NO_IMAGE] for label in labels]
    return np.array([indices[0] for indices in matches])[codes]


def _get_exclusion_key(label: str) -> str:
    return BLANK if label.lower() in MISSING else normalise_label(label).casefold()


def _resolve_labels(labels: list[str], column: str, source: ResponseSource) -> list[int]:
    if absent_ids := source.lookup.list_absent_ids(labels):
        raise InputError(
            f"{source.options.stimuli} lacks the ids {format_truncated_list(absent_ids)}, which "
            f"are in {column!r} of {source.file}. Add a row for each, or list them in `exclude`."
        )
    names = [source.lookup.get_name(label) for label in labels]
    unmatched = list(map(repr, filterfalse(source.name_index.find_matches, names)))
    if unmatched:
        remedy = "If those trials had no image, list the labels in `exclude`."
        if len(unmatched) > len(names) / 2:
            remedy = "Or set `stimulus_column`, or give a `stimuli` table from id to file name."
        raise InputError(
            f"{source.file} names images that are not in {source.image_set}, in {column!r}: "
            f"{format_truncated_list(unmatched, 3)}. Use the images' file names, such as "
            f"{source.name_index.names[0]!r}. {remedy}"
        )
    indices = source.name_index.resolve_labels(names, source.file, source.image_set)
    _reject_merged_paths(names, indices, source)
    return indices


def _reject_merged_paths(names: list[str], indices: list[int], source: ResponseSource) -> None:
    """Raise InputError if labels in different directories match one image by its file name."""
    first_paths: dict[int, PurePosixPath] = {}
    for name, index in zip(names, indices, strict=True):
        if "/" not in name and "\\" not in name:
            continue
        path = PurePosixPath(name.replace("\\", "/").casefold())
        if not path.parent.name:
            continue
        first_path = first_paths.setdefault(index, path)
        if first_path.parent.name != path.parent.name:
            raise InputError(
                f"{source.file} names both {first_path} and {path}, but {source.image_set} has "
                f"only {source.name_index.names[index]}. Set `images` to the directory above both."
            )


def _join_by_position(responses: LabelledResponses, source: ResponseSource) -> np.ndarray:
    columns = responses.trial_columns
    if responses.positions is None:
        raise InputError(
            f"{source.file} does not have one entry for each of the {source.image_count} images "
            f"of {source.image_set}, and none of its columns "
            f"({format_truncated_list(columns, 30) or 'none'}) names them. Add an `image` column, "
            "set `stimulus_column`, or give a `stimuli` table."
        )
    if source.options.stimuli:
        raise InputError(
            f"{source.file} has no ids that are in {source.options.stimuli}. Set "
            "`stimulus_column`, or remove `stimuli`."
        )
    label_columns = [
        name
        for name, cells in columns.items()
        if _is_possible_label_column(name, cells, source.image_count)
    ]
    if label_columns and source.options.stimulus_column != BY_POSITION:
        examples = [f"{name!r} (such as {columns[name][0]!r})" for name in label_columns]
        raise InputError(
            f"{source.file} may label its images in {format_truncated_list(examples)}, but the "
            f"labels are not names in {source.image_set}. Set `stimulus_column` and give a "
            f"`stimuli` table, or set `stimulus_column: {BY_POSITION}` to join by order."
        )
    responses.notes.append(
        "joined to images by position, assuming the natural sort order of their names: "
        f"{format_truncated_list(source.name_index.names, 3)}"
    )
    return responses.positions


def _is_possible_label_column(name: str, cells: np.ndarray, image_count: int) -> bool:
    """Test whether a column that matches no image could still give the order of the images."""
    labels: Collection[str] = pd.unique(cells)
    if len(labels) < 2:
        return False
    if is_stimulus_name(name) or any(label.lower().endswith(IMAGE_SUFFIXES) for label in labels):
        return True
    if not _is_numeric_column(cells):
        return len(labels) > image_count / 2 and not all(map(_TIMESTAMP.fullmatch, labels))
    numbers = pd.to_numeric(pd.Series(labels), "coerce")
    if find_columns([name], INDEX_COLUMNS):
        return not numbers.is_monotonic_increasing
    # Trial numbers are a permutation in a table that was sorted by image.
    is_permutation = len(labels) == image_count and is_shuffled_range(numbers.to_numpy(float))
    return is_permutation and not is_counter_name(name)


def is_shuffled_range(values: np.ndarray) -> bool:
    """Test whether the values are consecutive integers, in any order but ascending."""
    return bool((np.diff(np.sort(values)) == 1).all() and (np.diff(values) != 1).any())
