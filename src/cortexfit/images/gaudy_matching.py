"""Matching a gaudy image with its source, through the source's own gaudy version."""

import numpy as np

from cortexfit.images.thumbnail_analysis import create_box_matrix, sample_planes
from cortexfit.images.thumbnails import GAUDY_SIZE, LUMA_SIZE, LUMA_WEIGHTS

# The tolerated sum of squared differences between two gaudy versions, as a fraction of the source's
# sum of squared deviations. For a photograph, 0.12 corresponds to a correlation of 0.94.
GAUDY_TOLERANCE = 0.12
# The weight in those deviations of a plain background and of the outline that it makes.
OUTLINE_WEIGHT = 0.01
# An image is gaudy if it differs from its gaudy version by less than this fraction of its variance.
MAX_GAUDY_RESIDUAL = 0.1

_PIXEL_RADII = np.hypot(*(np.indices((GAUDY_SIZE, GAUDY_SIZE)) - (GAUDY_SIZE - 1) / 2))
# The pixels entirely inside, and entirely outside, the inscribed circle.
_DISC_MASK = _PIXEL_RADII < GAUDY_SIZE / 2 - 0.7
_CORNER_MASK = _PIXEL_RADII > GAUDY_SIZE / 2 + 0.8
# The two regions that are compared: the whole image, and what a circular aperture leaves visible.
_REGIONS = np.stack([np.ones(GAUDY_SIZE**2), _DISC_MASK.ravel()]).astype(np.float32)
# A vector is the gaudy luma averaged over each 2 x 2 cell that is inside the disc.
_CELL_COUNT = GAUDY_SIZE // 2
_DISC_CELLS = _DISC_MASK.reshape(_CELL_COUNT, 2, _CELL_COUNT, 2).all(axis=(1, 3))


def compute_gaudy_tolerances(records: np.ndarray, interior: np.ndarray) -> np.ndarray:
    """Return the tolerated sum of squared differences from each image's gaudy version.

    Parameters
    ----------
    records : (n_images,) array of thumbnail records
    interior : (n_images, GAUDY_SIZE, GAUDY_SIZE) bool array

    Returns
    -------
    (n_images, 2) float32 array
        For the whole image, and for the inscribed disc. It is 0 if the gaudy version is uniform.
    """
    values = records["gaudy"].reshape(len(records), -1, 3).astype(np.float32) - 128
    interior = interior.reshape(len(records), 1, -1)
    tolerances = np.zeros((len(records), 2), np.float32)
    for masks, weight in ((_REGIONS * interior, 1 - OUTLINE_WEIGHT), (_REGIONS, OUTLINE_WEIGHT)):
        pixel_counts = np.maximum(masks.sum(axis=-1, keepdims=True), 1)
        deviations = masks @ values**2 - (masks @ values) ** 2 / pixel_counts
        tolerances += GAUDY_TOLERANCE * weight * np.maximum(deviations, 0).sum(axis=2)
    return tolerances


def compute_gaudy_vectors(
    records: np.ndarray, luma: np.ndarray, interior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Summarise each image's gaudy version, and measure how far the image is from it.

    Parameters
    ----------
    records : (n_images,) array of thumbnail records
    luma : (n_images, LUMA_SIZE, LUMA_SIZE) float32 array
    interior : (n_images, GAUDY_SIZE, GAUDY_SIZE) bool array

    Returns
    -------
    vectors : (n_images, n_dimensions) float32 array
        Scaled so that squared distances are at most the sums of squared differences, for greyscale
        images, and about that for others.
    residuals : (n_images,) float32 array
        The mean squared difference between an image and its gaudy version, divided by the variance
        of the latter. It is -1 if only the gaudy version is known.
    """
    gaudy = records["gaudy"].astype(np.float32)
    gaudy_luma = (gaudy.reshape(-1, 3) @ LUMA_WEIGHTS).reshape(gaudy.shape[:3])
    cells = _average_cells(gaudy_luma, GAUDY_SIZE)
    errors = cells - _average_cells(luma, LUMA_SIZE)
    weights = _average_cells(interior.astype(np.float32), GAUDY_SIZE) + OUTLINE_WEIGHT
    deviations = cells - np.average(cells, axis=1, weights=weights, keepdims=True)
    residuals = np.sum(weights * errors**2, axis=1) / (np.sum(weights * deviations**2, axis=1) + 1)
    values_per_cell = 2 * 2 * 3
    return (cells - 128) * values_per_cell**0.5, np.where(records["is_complete"], residuals, -1)


def _average_cells(planes: np.ndarray, size: int) -> np.ndarray:
    return sample_planes(planes, create_box_matrix(size, _CELL_COUNT))[:, _DISC_CELLS]


def compute_gaudy_distances(
    copies: np.ndarray, sources: np.ndarray, tolerances: np.ndarray
) -> np.ndarray:
    """Compare the gaudy versions of paired images.

    Parameters
    ----------
    copies, sources : (n_pairs, GAUDY_SIZE, GAUDY_SIZE, 3) uint8 arrays
    tolerances : (n_pairs, 2) float array
        The sources' rows of `compute_gaudy_tolerances`.

    Returns
    -------
    (n_pairs,) float array
        The sum of squared differences as a multiple of its tolerance. A match is at most 1.
    """
    differences = (copies.astype(np.float32) - sources).reshape(len(copies), -1, 3)
    distances = (_REGIONS @ differences**2).sum(axis=2) / (tolerances + 1)
    has_aperture = np.zeros(len(copies), bool)
    for images in (copies, sources):
        has_aperture |= np.ptp(images[:, _CORNER_MASK], axis=(1, 2)) == 0
    return np.where(has_aperture, distances.min(axis=1), distances[:, 0])
