"""Joining a file's RDMs to the images of an image set."""

from collections.abc import Sequence
from itertools import count
from operator import eq

import numpy as np
from natsort import index_natsorted

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.image_names import NameIndex
from cortexfit.io.rdms.condensed import (
    count_images,
    count_pairs,
    create_size_error,
    get_pair_index,
)
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.roles import is_image_label_name, is_same_name
from cortexfit.io.tables import is_numeric

_POSITIONAL_REMEDY = (
    "To join by position, set `order: natural` if the rows follow the natural order of the image "
    "names, or `order: sorted_labels` if the sorted labels do."
)

Labels = Sequence[str]


def join_to_images(source: RdmSource, rdms: LabelledRdms) -> tuple[np.ndarray, str]:
    """Reorder RDMs to the image set's order.

    Returns
    -------
    values : (..., n_pairs) float array
        Has the pairs of the whole image set. Those of an image that the file lacks are NaN.
    note : str
        How the rows were joined.
    """
    row_count = count_images(rdms.values.shape[-1])
    candidates = _select_candidates(source, rdms.image_labels)
    if all(labels.ndim == 1 for labels in candidates.values()):
        return _join_block(source, rdms.values, candidates)
    for name, labels in candidates.items():
        if labels.ndim > 1 and (rdms.values.ndim == 1 or len(labels) != len(rdms.values)):
            raise InputError(
                f"{source.file} has {len(labels)} lists of {row_count} labels in {name}, which is "
                "not one for each RDM. Set `labels` to the list that names the images."
            )
    blocks = []
    for index, values in enumerate(rdms.values):
        block_candidates = {
            name: labels[index] if labels.ndim > 1 else labels
            for name, labels in candidates.items()
        }
        block, note = _join_block(source, values, block_candidates)
        blocks.append(block)
    return np.stack(blocks), f"{note}, separately for each RDM"


def is_identifying(labels: Labels) -> bool:
    """Test whether labels are mostly distinct, unlike categories, and are not measurements."""
    has_fractions = all(map(is_numeric, labels)) and any(
        "." in label.rstrip(".0") for label in labels
    )
    return len(set(labels)) > max(1, len(labels) / 2) and not has_fractions


def is_range(labels: Labels) -> bool:
    """Test whether labels are consecutive integers from 0 or from 1."""
    return any(all(map(eq, labels, map(str, count(start)))) for start in (0, 1))


def is_image_name_list(labels: Labels, name_index: NameIndex) -> bool:
    """Test whether every label matches an image."""
    return all(map(name_index.has_match, labels))


def _select_candidates(
    source: RdmSource, image_labels: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return the labels that the `labels` option names, or else all that identify images."""
    if not source.options.labels:
        return {
            name: labels
            for name, labels in image_labels.items()
            if is_identifying(np.atleast_2d(labels)[0].tolist())
            or (is_image_label_name(name) and _is_text_name_list(labels, source.name_index))
        }
    requested_name = " and ".join(source.options.labels)
    for name, labels in image_labels.items():
        if is_same_name(requested_name, name):
            return {name: labels}
    raise InputError(
        f"{source.file} has no image labels {requested_name!r}. Correct or remove `labels`. "
        f"{suggest_names(requested_name, image_labels)}"
    )


def _is_text_name_list(labels: np.ndarray, name_index: NameIndex) -> bool:
    flat_labels = labels.ravel().tolist()
    return not all(map(is_numeric, flat_labels)) and is_image_name_list(flat_labels, name_index)


def _join_block(
    source: RdmSource, values: np.ndarray, candidates: dict[str, np.ndarray]
) -> tuple[np.ndarray, str]:
    """Join RDMs that have one image order."""
    labels_by_name = {name: labels.tolist() for name, labels in candidates.items()}
    row_count = count_images(values.shape[-1])
    name = None if source.options.order else _choose_labels(source, labels_by_name)
    if name is not None:
        image_indices = _resolve_labels(source, name, labels_by_name[name], row_count)
        note = f"joined to the images by the names in {name}"
    elif row_count != source.image_count:
        raise create_size_error(source, values.shape)
    else:
        image_indices, note = _join_by_position(source, labels_by_name)
    if np.array_equal(image_indices, np.arange(source.image_count)):
        return np.ascontiguousarray(values), note
    first, second = np.triu_indices(row_count, 1)
    pair_indices = get_pair_index(image_indices[first], image_indices[second], source.image_count)
    joined = np.full((*values.shape[:-1], count_pairs(source.image_count)), np.nan)
    joined[..., pair_indices] = values
    return joined, note


def _choose_labels(source: RdmSource, labels_by_name: dict[str, Labels]) -> str | None:
    """Return the name of the labels to join by, or None if they only count the rows."""
    if source.options.labels:
        return next(iter(labels_by_name))
    name_index = source.name_index
    text_names = [
        name for name, labels in labels_by_name.items() if not all(map(is_numeric, labels))
    ]
    # Numbers may match numbered files by chance, so they must be named as labels, and come second.
    id_names = [name for name in labels_by_name if is_image_label_name(name)]
    shuffled_id_names = [name for name in id_names if not is_range(labels_by_name[name])]
    is_only_ranges = all(map(is_range, labels_by_name.values()))
    for names in (text_names, shuffled_id_names, id_names if is_only_ranges else []):
        matching_names = [
            name for name in names if is_image_name_list(labels_by_name[name], name_index)
        ]
        orders = [
            list(map(name_index.find_matches, labels_by_name[name])) for name in matching_names
        ]
        if any(order != orders[0] for order in orders):
            raise InputError(
                f"{source.file} names its images differently in "
                f"{format_truncated_list(matching_names)}. Set `labels` to the one to use."
            )
        if matching_names:
            return matching_names[0]
    if is_only_ranges:
        return None
    for name in text_names:
        if any(map(name_index.has_match, labels_by_name[name])):
            return name  # resolving these labels reports the unmatched ones
    descriptions = [
        f"{name} ({format_truncated_list(labels, 3)})"
        for name, labels in labels_by_name.items()
        if not is_range(labels)
    ]
    raise InputError(
        f"{source.file} labels its rows with {format_truncated_list(descriptions)}, which are not "
        f"recognised as the images of {source.image_set}, such as {name_index.names[0]!r}. Save "
        f"the images' names, or set `labels` to the one that holds them. {_POSITIONAL_REMEDY}"
    )


def _resolve_labels(source: RdmSource, name: str, labels: Labels, row_count: int) -> np.ndarray:
    if len(labels) != row_count:
        raise InputError(
            f"{source.file} has {len(labels)} labels in {name} for an RDM of {row_count} images. "
            "Save one for each row, or set `labels` to the variable that has them."
        )
    indices = source.name_index.resolve_labels(labels, source.file, source.image_set)
    counts = np.bincount(indices)
    if counts.max() > 1:
        raise InputError(
            f"{source.file} names the image {source.name_index.names[int(counts.argmax())]} "
            f"{counts.max()} times in {name}. Label each image once."
        )
    return np.array(indices)


def _join_by_position(
    source: RdmSource, labels_by_name: dict[str, Labels]
) -> tuple[np.ndarray, str]:
    """Return the image index of each row, and a note that states the order."""
    names = source.name_index.names
    order = source.options.order
    if order == "sorted_labels":
        name = _choose_sort_labels(source, labels_by_name)
        indices = np.argsort(index_natsorted(labels_by_name[name]))
        rows = zip(labels_by_name[name], indices, strict=True)
        examples = format_truncated_list((f"{label} = {names[i]}" for label, i in rows), 3)
        return indices, f"joined to the images by the sorted order of {name}: {examples}"
    if source.options.labels:
        source.reject_option("labels", f"is joined by position with `order: {order}`")
    alphabetical_indices = np.array(sorted(range(len(names)), key=names.__getitem__))
    indices = alphabetical_indices if order == "alphabetical" else np.arange(len(names))
    examples = format_truncated_list((names[index] for index in indices), 3)
    if order:
        return indices, f"joined to the images by position, in {order} order: {examples}"
    note = f"no image names, so the natural order of the names is assumed: {examples}"
    if (indices != alphabetical_indices).any():
        note += " (for the order of Python's sorted() or MATLAB's dir, set `order: alphabetical`)"
    return indices, note


def _choose_sort_labels(source: RdmSource, labels_by_name: dict[str, Labels]) -> str:
    names = [
        name for name, labels in labels_by_name.items() if len(set(labels)) == source.image_count
    ]
    names = [name for name in names if not is_range(labels_by_name[name])] or names
    if len({tuple(index_natsorted(labels_by_name[name])) for name in names}) != 1:
        raise InputError(
            f"{source.file} needs one list of distinct labels for `order: sorted_labels`, and has "
            f"{format_truncated_list(names) or 'none'}. Set `labels` to one, or change `order`."
        )
    return names[0]
