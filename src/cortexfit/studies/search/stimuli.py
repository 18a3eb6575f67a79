"""The stimuli of a search's dataset. A stimulus is a row of an RDM: an image, or a directory."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cortexfit.images.identity import group_near_duplicates, has_near_duplicate
from cortexfit.images.index import ImageIndex
from cortexfit.io.conditions import list_conditions


class StimulusSet:
    """The conditions of an image set. `unit` is a dataset's `conditions`.

    Attributes
    ----------
    images : ImageIndex
    names : list of str
        The name of each stimulus.
    image_ids : list of list of str
        The pixel ids of each stimulus's images.
    """

    def __init__(self, images: ImageIndex, unit: str = "images") -> None:
        conditions = list_conditions(images.names, unit, images.source)
        self.images = images
        self.names = list(conditions)
        self.image_ids = [[images.ids[index] for index in each] for each in conditions.values()]

    def __len__(self) -> int:
        return len(self.names)


def group_stimuli(stimulus_sets: Sequence[StimulusSet]) -> list[np.ndarray]:
    """Return each set's (n_stimuli,) labels, which are equal where images are near-duplicates."""
    thumbnails, stimulus_indices = _read_thumbnails(stimulus_sets)
    set_ends = np.cumsum([len(stimuli) for stimuli in stimulus_sets])
    # The graph has a node for each stimulus, and then one for each group of images.
    group_nodes = set_ends[-1] + group_near_duplicates(thumbnails)
    edges = (np.ones(len(group_nodes), bool), (stimulus_indices, group_nodes))
    graph = coo_array(edges, shape=(group_nodes.max() + 1,) * 2)
    return np.split(connected_components(graph, directed=False)[1], set_ends)[:-1]


def find_known_stimuli(stimuli: StimulusSet, reference_sets: Sequence[StimulusSet]) -> np.ndarray:
    """Return the (n_stimuli,) mask of those that have a near-duplicate in `reference_sets`."""
    thumbnails, stimulus_indices = _read_thumbnails([stimuli])
    is_known_image = has_near_duplicate(thumbnails, _read_thumbnails(reference_sets)[0])
    return np.bincount(stimulus_indices, is_known_image) > 0


def _read_thumbnails(stimulus_sets: Sequence[StimulusSet]) -> tuple[np.ndarray, np.ndarray]:
    """Return all images' thumbnails, and the index of each one's stimulus among all stimuli."""
    thumbnails = [
        stimuli.images.get_thumbnails([image_id for ids in stimuli.image_ids for image_id in ids])
        for stimuli in stimulus_sets
    ]
    image_counts = [len(ids) for stimuli in stimulus_sets for ids in stimuli.image_ids]
    return np.vstack(thumbnails), np.repeat(np.arange(len(image_counts)), image_counts)
