"""Data splits that keep each group of near-duplicate images in one subset."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cortexfit.images.identity import group_near_duplicates
from cortexfit.seeds import create_rng

# The indices of images that are near-duplicates of each other.
Group = list[int]


def split_held_out(thumbnails: np.ndarray, subset_sizes: Sequence[int]) -> list[list[int]]:
    """Split images into held-out subsets of given sizes, and the remainder.

    If whole groups of near-duplicates cannot fill a subset exactly, one group is truncated, and
    its other members are in no subset.

    Parameters
    ----------
    thumbnails : (n_images, n_values) uint8 array
        In random order: the held-out subsets are taken from the start.
    subset_sizes : sequence of int

    Returns
    -------
    list of list of int
        The image indices of each held-out subset, then the sorted indices of the remainder.
    """
    candidate_groups, other_groups = _find_candidate_groups(thumbnails, sum(subset_sizes))
    subsets = []
    for size in subset_sizes:
        subset, candidate_groups = _fill_subset(candidate_groups, size)
        subsets.append(subset)
    remainder = sorted(index for group in candidate_groups + other_groups for index in group)
    return [*subsets, remainder]


def _find_candidate_groups(
    thumbnails: np.ndarray, held_out_count: int
) -> tuple[list[Group], list[Group]]:
    """Return enough complete groups to hold out `held_out_count` images, and all other groups.

    Grouping every image takes quadratic time, so only a prefix is searched. Its length doubles
    until the candidates contain 1.5 times `held_out_count` images.
    """
    prefix_length = 2 * held_out_count + 100
    while True:
        groups = _list_groups(thumbnails, prefix_length)
        candidate_groups = [group for group in groups if group[0] < prefix_length]
        candidate_count = sum(map(len, candidate_groups))
        if candidate_count >= 1.5 * held_out_count or prefix_length >= len(thumbnails):
            other_groups = [group for group in groups if group[0] >= prefix_length]
            return candidate_groups, other_groups
        prefix_length *= 2


def _list_groups(thumbnails: np.ndarray, prefix_length: int) -> list[Group]:
    """Group the near-duplicates of the first `prefix_length` images. Other groups may be split.

    Each group starts with a representative chosen by content, and groups are sorted by its index.
    Sorting by the lowest index would select large groups more often than small ones.
    """
    start_indices = np.arange(min(prefix_length, len(thumbnails)))
    members_by_label = defaultdict(list)
    for index, label in enumerate(group_near_duplicates(thumbnails, start_indices)):
        members_by_label[label].append(index)
    groups = [
        sorted(members, key=lambda index: thumbnails[index].tobytes())
        for members in members_by_label.values()
    ]
    return sorted(groups)


def _fill_subset(groups: list[Group], size: int) -> tuple[list[int], list[Group]]:
    """Take up to `size` images from `groups`, greedily. Returns them and the unused groups."""
    subset: list[int] = []
    unused_groups = []
    for group in groups:
        if len(subset) + len(group) <= size:
            subset += group
        else:
            unused_groups.append(group)
    if len(subset) < size and unused_groups:
        truncated_group = unused_groups.pop(0)
        subset += truncated_group[: size - len(subset)]
    return subset, unused_groups


def assign_folds(
    group_labels: Mapping[str, np.ndarray], fold_count: int, repeat_count: int, seed: int
) -> dict[str, np.ndarray]:
    """Assign images to random cross-validation folds. A group has the same fold in every dataset.

    Parameters
    ----------
    group_labels : mapping of str to (n_images,) int array
        Each dataset's near-duplicate group labels, from one labelling of all datasets.
    fold_count : int
    repeat_count : int
        The number of independent assignments.
    seed : int

    Returns
    -------
    dict of str to (repeat_count, n_images) int array
        Each dataset's fold indices.
    """
    assignments: dict[str, list[list[int]]] = {name: [] for name in group_labels}
    for repeat in range(repeat_count):
        fold_by_label: dict[int, int] = {}
        for name, labels in group_labels.items():
            rng = create_rng(seed, "folds", repeat)
            for label in rng.permutation(np.unique(labels)):
                if label not in fold_by_label:
                    fold_by_label[label] = len(fold_by_label) % fold_count
            assignments[name].append([fold_by_label[label] for label in labels])
    return {name: np.array(folds) for name, folds in assignments.items()}


def assign_halves(group_labels: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Split each session's groups into a first and a second half, in order of appearance.

    A group that occurs in an earlier session keeps the half that it was assigned there.

    Parameters
    ----------
    group_labels : mapping of str to (n_images,) int array
        Each session's near-duplicate group labels, from one labelling of all sessions.

    Returns
    -------
    dict of str to (n_images,) int array
        0 for each image in the first half, and 1 for each in the second.
    """
    half_by_label: dict[int, int] = {}
    for labels in group_labels.values():
        new_labels = [label for label in dict.fromkeys(labels) if label not in half_by_label]
        for index, label in enumerate(new_labels):
            half_by_label[label] = 0 if index < len(new_labels) / 2 else 1
    return {
        name: np.array([half_by_label[label] for label in labels])
        for name, labels in group_labels.items()
    }
