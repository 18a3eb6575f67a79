"""RDMs that are stored as a list of pairs: two image labels and a value."""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np
import pandas as pd
from natsort import natsorted

from cortexfit.errors import InputError
from cortexfit.io.arrays import MAX_VALUES
from cortexfit.io.rdms.condensed import (
    SYMMETRY_TOLERANCE,
    check_diagonal,
    count_pairs,
    get_pair_index,
)
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.roles import split_words

# The words that distinguish the two names, as in image_1 and image_2.
_PAIR_WORDS = {
    "1": "2",
    "a": "b",
    "i": "j",
    "x": "y",
    "left": "right",
    "first": "second",
    "row": "column",
    "from": "to",
}


def find_paired_names(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return the names that come in twos, such as (stim1, stim2), unless there is a stim3."""
    name_by_words = {tuple(split_words(_separate_last_digit(name))): name for name in names}
    pairs = []
    for words, name in name_by_words.items():
        for index, word in enumerate(words):
            before = words[:index]
            after = words[index + 1 :]
            second_name = name_by_words.get((*before, _PAIR_WORDS.get(word, ""), *after))
            if second_name and (*before, "3", *after) not in name_by_words:
                pairs.append((name, second_name))
    return pairs


def collect_pairs(
    source: RdmSource,
    label_name: str,
    labels: Sequence[np.ndarray],
    values: np.ndarray,
    rdm_indices: np.ndarray | None = None,
    remedy: str = "Keep one value for each pair.",
) -> LabelledRdms:
    """Convert a list of pairs, in any order, to condensed RDMs. Unlisted pairs are NaN.

    Parameters
    ----------
    source : RdmSource
    label_name : str
        Where the labels are in the file.
    labels : two (n_rows,) str arrays
        The two images of each row.
    values : (..., n_rows) float array
    rdm_indices : (n_rows,) int array, optional
        The RDM to which each row belongs. It becomes the last axis before the pairs.
    remedy : str
        Ends the error for a pair that has two different values.
    """
    source.reject_option("pair_order", "names the images of each pair")
    image_labels = natsorted(pd.unique(np.concatenate(labels)))
    first, second = (pd.Index(image_labels).get_indexer(column) for column in labels)
    is_diagonal = first == second
    check_diagonal(source, values[..., is_diagonal], values[..., ~is_diagonal])
    rows = np.flatnonzero(~is_diagonal & ~np.isnan(values).reshape(-1, len(first)).all(axis=0))
    pair_count = count_pairs(len(image_labels))
    indices = get_pair_index(first[rows], second[rows], len(image_labels))
    shape: tuple[int, ...] = (pair_count,)
    if rdm_indices is not None:
        indices += pair_count * rdm_indices[rows]
        shape = (int(rdm_indices.max()) + 1, pair_count)
    if prod(shape) > MAX_VALUES:
        raise InputError(
            f"{source.file} expands to RDMs of shape {shape}, which is over {MAX_VALUES:,} values. "
            "Set `descriptors: {COLUMN: ignore}` for a column that differs in every row."
        )
    values = values[..., rows]
    rdms = np.full((*values.shape[:-1], prod(shape)), np.nan)
    rdms[..., indices] = values
    tolerance = SYMMETRY_TOLERANCE * np.fmax.reduce(np.abs(values), axis=None, initial=0)
    is_conflict = ~np.isclose(rdms[..., indices], values, rtol=0, atol=tolerance, equal_nan=True)
    if is_conflict.any():
        row = rows[np.nonzero(is_conflict)[-1][0]]
        raise InputError(
            f"{source.file} has different values for the pair {labels[0][row]} and "
            f"{labels[1][row]}. {remedy}"
        )
    return LabelledRdms(
        rdms.reshape(*values.shape[:-1], *shape), {label_name: np.array(image_labels)}
    )


def _separate_last_digit(name: str) -> str:
    return f"{name[:-1]}_{name[-1]}" if name[-1:].isdigit() else name
