"""RDMs from simple statistics of the images, which a combined model can use beside any network."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import squareform

from cortexfit.rsa.similarity import standardise_rows

IMAGE_SIZE = 128
# The background around an image, in pixels. It makes the image's outline an edge too.
MARGIN = 32
# The s.d. of the blur before the gradient, in pixels, for each edge map.
EDGE_SDS = {"fine_edges": 0.7, "coarse_edges": 2.0}
MAP_NAMES = (*EDGE_SDS, "colour")
# A map is averaged in square blocks of this many pixels.
BLOCK_SIZE = 8
# These are standard deviations, in blocks.
SMOOTHING_SD = 1.0
CENTRE_SD = 3.0
# The RDMs of each map, in the order in which `_compute_map_rdms` returns them.
TERM_NAMES = (
    "correlation",
    "smoothed_correlation",
    "smoothed_distance",
    *(
        f"{region}_{term}"
        for region in ("whole", "centre")
        for term in ("sum", "negative_sum", "difference")
    ),
)
IMAGE_RDM_NAMES = tuple(f"image__{name}__{term}" for name in MAP_NAMES for term in TERM_NAMES)


def compute_image_rdms(stimuli: Iterable[np.ndarray], background: int) -> np.ndarray:
    """Compute a condensed RDM for each of `IMAGE_RDM_NAMES`.

    Parameters
    ----------
    stimuli
        For each stimulus, its (n_images, IMAGE_SIZE, IMAGE_SIZE, 3) uint8 images.
    background
        The grey level around the images.

    Returns
    -------
    np.ndarray
        Float32 values of shape (len(IMAGE_RDM_NAMES), n_pairs). An undefined RDM contains NaN.
    """
    maps_by_stimulus = [_compute_maps(images, background) for images in stimuli]
    rdms = [_compute_map_rdms(np.stack(maps)) for maps in zip(*maps_by_stimulus, strict=True)]
    return np.concatenate(rdms)


def _compute_maps(images: np.ndarray, background: int) -> list[np.ndarray]:
    """Return a (y, x, channel) map for each of `MAP_NAMES`, averaged over `images`."""
    padding = [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)]
    colour = np.pad(images.astype(np.float32) - background, padding)
    grey = colour.mean(axis=3, keepdims=True)
    # The square root keeps a few strong edges from dominating a map.
    edge_maps = [
        np.sqrt(np.hypot(*np.gradient(gaussian_filter(grey, sd, axes=(1, 2)), axis=(1, 2))))
        for sd in EDGE_SDS.values()
    ]
    size = colour.shape[1] // BLOCK_SIZE
    return [
        maps.reshape(len(images), size, BLOCK_SIZE, size, BLOCK_SIZE, -1).mean(axis=(0, 2, 4))
        for maps in (*edge_maps, colour)
    ]


def _compute_map_rdms(maps: np.ndarray) -> np.ndarray:
    """Return the RDMs of `TERM_NAMES` for (n_stimuli, y, x, channel) maps."""
    smoothed = gaussian_filter(maps, SMOOTHING_SD, axes=(1, 2)).reshape(len(maps), -1)
    unit_vectors = map(standardise_rows, (maps.reshape(len(maps), -1), smoothed))
    squares = [_compute_squared_distances(vectors) for vectors in (*unit_vectors, smoothed)]

    offsets = np.arange(maps.shape[1]) - (maps.shape[1] - 1) / 2
    profile = np.exp(-(offsets**2) / (2 * CENTRE_SD**2))
    for weights in (np.ones_like(profile), profile):
        # A stimulus that evokes a stronger response can differ more, or less, from all others.
        energies = np.einsum("nyxc,y,x->n", np.abs(maps), weights, weights)
        sums = energies + energies[:, None]
        squares += [sums, -sums, np.abs(energies - energies[:, None])]
    return np.array([squareform(square, checks=False) for square in squares], np.float32)


def _compute_squared_distances(vectors: np.ndarray) -> np.ndarray:
    gram = vectors.astype(float) @ vectors.T
    return gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
