"""Identifying images by their pixels, and grouping near-duplicates.

Two images are near-duplicates if they have the same recorded source, or if one is a resized,
recompressed, gaudy, apertured or centre-cropped copy of the other. See
docs/explanation/duplicates.md.
"""

from math import ceil

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cortexfit.images.candidates import (
    NEAREST_COUNT,
    Descriptors,
    iterate_copy_candidates,
    iterate_gaudy_matches,
)
from cortexfit.images.downsampling import downsample_regions
from cortexfit.images.matching import match_copies
from cortexfit.images.thumbnail_analysis import create_box_matrix
from cortexfit.images.thumbnails import (
    COLOUR_SIZE,
    GAUDY_SIZE,
    LUMA_SIZE,
    LUMA_WEIGHTS,
    THUMBNAIL_DTYPE,
    get_records,
)
from cortexfit.storage.digests import digest_bytes

_COLOUR_WEIGHTS = create_box_matrix(LUMA_SIZE, COLOUR_SIZE)


def compute_pixel_id(image: np.ndarray) -> str:
    """Return a digest of the image's shape and pixel values."""
    return digest_bytes(f"{image.shape}".encode() + image.tobytes())


def compute_thumbnail(image: np.ndarray) -> np.ndarray:
    """Downsample an image and its gaudy version, for near-duplicate detection.

    Parameters
    ----------
    image : (height, width, 3) uint8 array

    Returns
    -------
    (n_values,) uint8 array
        The bytes of a `THUMBNAIL_DTYPE` record, with no `source_id`.
    """
    height, width = image.shape[:2]
    record = np.zeros(1, THUMBNAIL_DTYPE)
    record["is_complete"] = True
    record["centre_contrast"] = _estimate_centre_contrast(image)
    extents = [(height, width)]
    # This is `make_gaudy`, which takes several times as long with its floating-point threshold.
    mean_level = int(image.sum(axis=0, dtype=np.uint32).sum()) / image.size
    is_bright = image >= ceil(mean_level)
    (bright_fractions,) = downsample_regions(is_bright.view(np.uint8), extents, GAUDY_SIZE, "box")
    record["gaudy"] = np.rint(255 * bright_fractions).transpose(1, 2, 0)

    if height != width:
        extents.append((min(height, width), min(height, width)))
    for frame, planes in enumerate(downsample_regions(image, extents, LUMA_SIZE, "triangle")):
        luma = (LUMA_WEIGHTS @ planes.reshape(3, -1)).reshape(LUMA_SIZE, LUMA_SIZE)
        # The slices also fill the square frame of a square image.
        record["luma"][0, frame:] = np.rint(luma)
        record["colour"][0, frame:] = np.rint(_COLOUR_WEIGHTS @ planes @ _COLOUR_WEIGHTS.T)
    return record.view(np.uint8)


def _estimate_centre_contrast(image: np.ndarray) -> int:
    """Return the s.d. of the luma over the central halves of the middle row and middle column."""
    height, width = image.shape[:2]
    row = image[height // 2, width // 4 : width - width // 4]
    column = image[height // 4 : height - height // 4, width // 2]
    luma = np.concatenate([row, column]) @ LUMA_WEIGHTS
    deviations = luma - luma.sum() / len(luma)
    return round(float(deviations @ deviations / len(luma)) ** 0.5)


def group_near_duplicates(
    thumbnails: np.ndarray, start_indices: np.ndarray | None = None
) -> np.ndarray:
    """Label the connected components of the near-duplicate graph, in memory linear in n_images.

    A gaudy image is joined only to its closest source, because different images can have the same
    gaudy version.

    Parameters
    ----------
    thumbnails : (n_images, n_values) uint8 array
    start_indices : int array, optional
        Complete only the components of these images, by breadth-first search. The other
        components may be split. By default, all components are complete.

    Returns
    -------
    (n_images,) int array
        Group labels, numbered in order of first appearance. Near-duplicates have the same label.
    """
    if not len(thumbnails):
        return np.empty(0, int)
    records = get_records(thumbnails)
    descriptors = Descriptors(records)
    indices = np.arange(len(records))
    labels = _merge_labels(indices, *_pair_by_source_id(records))
    labels = _merge_labels(labels, *_pair_gaudy_copies(descriptors))

    is_visited = np.zeros(len(records), bool)
    frontier = indices if start_indices is None else start_indices
    while len(frontier):
        unvisited = indices[~is_visited]
        is_visited[frontier] = True
        for copies, sources in ((frontier, unvisited), (indices[~is_visited], frontier)):
            labels = _merge_copies(labels, descriptors, copies, sources)
        labels = _merge_large_groups(labels, descriptors)
        frontier = indices[np.isin(labels, labels[is_visited]) & ~is_visited]
    return labels


def _merge_copies(
    labels: np.ndarray, descriptors: Descriptors, copies: np.ndarray, sources: np.ndarray
) -> np.ndarray:
    """Return `labels` with each image of `copies` joined to those of `sources` that it copies."""
    records = descriptors.records
    for view, pairs in iterate_copy_candidates(descriptors, descriptors, copies, sources):
        pairs = pairs[:, labels[pairs[0]] != labels[pairs[1]]]
        if pairs.size:
            is_match = match_copies(records[pairs[0]], records[pairs[1]], view)
            labels = _merge_labels(labels, *pairs[:, is_match])
    return labels


def _merge_large_groups(labels: np.ndarray, descriptors: Descriptors) -> np.ndarray:
    """Compare one image of each large group with those of the others, until no two match.

    An image with many candidates is compared with only the nearest, which can all be in its group.
    """
    while True:
        _, first_indices, sizes = np.unique(labels, return_index=True, return_counts=True)
        representatives = first_indices[sizes >= NEAREST_COUNT]
        labels = _merge_copies(labels, descriptors, representatives, representatives)
        if len(np.unique(labels)) == len(sizes):
            return labels


def _merge_labels(labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return `labels` with the groups of images `first[i]` and `second[i]` merged, for each i."""
    if not len(first):
        return labels
    edges = (np.ones(len(first), bool), (labels[first], labels[second]))
    graph = coo_array(edges, shape=(len(labels), len(labels)))
    return connected_components(graph, directed=False)[1][labels]


def _pair_by_source_id(records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the images with a known source, and the first index of each source."""
    indices = np.flatnonzero(records["source_id"] != b"")
    source_ids = records["source_id"][indices]
    _, first_rows, inverse = np.unique(source_ids, return_index=True, return_inverse=True)
    return indices, indices[first_rows[inverse]]


def _pair_gaudy_copies(descriptors: Descriptors) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the gaudy images that have a source, and of each one's closest."""
    records = descriptors.records
    min_distances = np.ones(len(records))
    closest_sources = np.full(len(records), -1)
    for (copies, sources), distances in iterate_gaudy_matches(descriptors, descriptors):
        np.minimum.at(min_distances, copies, distances)
        is_closest = distances == min_distances[copies]
        closest_sources[copies[is_closest]] = sources[is_closest]
    copies = np.flatnonzero(closest_sources >= 0)
    return copies, closest_sources[copies]


def has_near_duplicate(thumbnails: np.ndarray, reference_thumbnails: np.ndarray) -> np.ndarray:
    """Test each image for a near-duplicate among the reference images.

    Parameters
    ----------
    thumbnails : (n_images, n_values) uint8 array
    reference_thumbnails : (n_references, n_values) uint8 array

    Returns
    -------
    (n_images,) bool array
    """
    if not len(thumbnails) or not len(reference_thumbnails):
        return np.zeros(len(thumbnails), bool)
    images = Descriptors(get_records(thumbnails))
    references = Descriptors(get_records(reference_thumbnails))
    source_ids = images.records["source_id"]
    has_match = np.isin(source_ids, references.records["source_id"]) & (source_ids != b"")

    # Either image of a pair can be the copy. `row` is the row of `pairs` that indexes `images`.
    for row, (copies, sources) in enumerate([(images, references), (references, images)]):
        for view, pairs in iterate_copy_candidates(copies, sources):
            pairs = pairs[:, ~has_match[pairs[row]]]
            if pairs.size:
                is_match = match_copies(copies.records[pairs[0]], sources.records[pairs[1]], view)
                has_match[pairs[row, is_match]] = True
        for pairs, _ in iterate_gaudy_matches(copies, sources):
            has_match[pairs[row]] = True
    return has_match
