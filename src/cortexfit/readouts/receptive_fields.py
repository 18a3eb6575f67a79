"""Gaussian receptive fields on a feature map. Lengths are in sevenths of the map's width."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

# The width of a feature map, in the units of a `Gaussian`.
MAP_EXTENT = 7
SMALLEST_SD = 0.6
# The largest distance of a candidate's centre from the map's centre, along one axis.
MAX_CANDIDATE_OFFSET = 2
# The search of `fit_gaussians`.
SEARCH_OFFSETS = np.linspace(-3.25, 3.25, 27)
SEARCH_SDS = (0.35, 0.5, 0.7, 0.9, 1.15, 1.45, 1.8, 2.3, 3, 4)


class Gaussian(NamedTuple):
    """An isotropic Gaussian. The origin is the map's centre, and y points down."""

    sd: float
    y: float
    x: float


class ReceptiveFields(NamedTuple):
    """Each neuron's receptive field, as (n_neurons,) fractions of the image's width.

    Attributes
    ----------
    x, y
        The centre, from the left edge and from the top edge.
    size
        The standard deviation of the Gaussian over which the neuron pools the features.
    """

    x: np.ndarray
    y: np.ndarray
    size: np.ndarray


def list_candidates() -> list[Gaussian]:
    """Return the 60 receptive fields that masked ridge regression always tries."""
    fine_grid = range(-MAX_CANDIDATE_OFFSET, MAX_CANDIDATE_OFFSET + 1)
    coarse_grid = (-1.5, 0, 1.5)
    parameters: list[tuple[float, float, float]] = [
        *product((SMALLEST_SD, 1.1), fine_grid, fine_grid),
        *product((2,), coarse_grid, coarse_grid),
        (4, 0, 0),
    ]
    return [Gaussian(*values) for values in parameters]


def list_edge_candidates() -> list[Gaussian]:
    """Return the 24 small receptive fields that surround those of `list_candidates`."""
    edge = MAX_CANDIDATE_OFFSET + 1
    centres = product(range(-edge, edge + 1), repeat=2)
    return [Gaussian(SMALLEST_SD, y, x) for y, x in centres if edge in (abs(y), abs(x))]


def render_gaussians(
    gaussians: Sequence[Gaussian] | np.ndarray, map_shape: Sequence[int]
) -> np.ndarray:
    """Return (n_gaussians, height * width) float32 weights that sum to 1 over positions."""
    sd, centre_y, centre_x = np.array(gaussians, float).reshape(-1, 3).T[:, :, None, None]
    y, x = ((np.arange(size) + 0.5) * MAP_EXTENT / size - MAP_EXTENT / 2 for size in map_shape)
    logits = -((y[:, None] - centre_y) ** 2 + (x - centre_x) ** 2) / (2 * sd**2)
    return softmax(logits.reshape(-1, len(y) * len(x)), axis=1).round(6).astype(np.float32)


def render_fields(fields: ReceptiveFields, map_shape: Sequence[int]) -> np.ndarray:
    """Apply `render_gaussians` to fields that are given as fractions of the map's width."""
    gaussians = np.column_stack([fields.size, fields.y - 0.5, fields.x - 0.5])
    return render_gaussians(MAP_EXTENT * gaussians, map_shape)


def fit_gaussians(maps: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Find the Gaussian pooling of each neuron's maps that correlates best with its responses.

    Parameters
    ----------
    maps : array of shape (n_neurons, n_images, height, width)
        Each neuron's channel weights applied at every position, centred over images.
    responses : array of shape (n_images, n_neurons)

    Returns
    -------
    array of shape (n_neurons, 3)
        The fields of each `Gaussian`.
    """
    gaussians = np.array(list(product(SEARCH_SDS, SEARCH_OFFSETS, SEARCH_OFFSETS)))
    # Where several fit equally, as on a map with one position, the most central one is returned.
    gaussians = gaussians[np.argsort(np.hypot(*gaussians.T[1:]) - 0.01 * gaussians[:, 0])]
    fields = render_gaussians(gaussians, maps.shape[2:])
    best_indices = []
    for neuron_maps, neuron_responses in zip(maps, responses.T, strict=True):
        design = neuron_maps.reshape(len(neuron_maps), -1)
        variances = np.einsum("fp,fp->f", fields @ (design.T @ design), fields)
        covariances = fields @ (neuron_responses.astype(np.float32) @ design)
        best_indices.append(np.argmax(np.square(covariances) / (variances + 1e-20)))
    return gaussians[best_indices]
