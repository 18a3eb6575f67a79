"""Resampling batches of thumbnail planes, and finding their backgrounds and gratings."""

from functools import cache

import numpy as np

from cortexfit.images.thumbnails import GAUDY_SIZE, LUMA_SIZE

# Luma is compared on a grid of this size, after a Gaussian blur with this s.d. in luma pixels.
GRID_SIZE = GAUDY_SIZE
GRID_BLUR = 1.0
# Luma within this many grey levels of four equal corners is background.
BACKGROUND_TOLERANCE = 3
# The minimum weight of foreground pixels in the neighbourhood of an interior grid cell.
MIN_INTERIOR_WEIGHT = 0.99
# The s.d. of that neighbourhood, in luma pixels.
INTERIOR_BLUR = 1.8
# The orientation coherence above which the centre of an image is a grating.
GRATING_COHERENCE = 0.98
# The variance, in squared pixels, of the bilinear filter that made the thumbnail.
_FILTER_VARIANCE = 1 / 6


def get_centre(luma: np.ndarray) -> np.ndarray:
    """Return the central half, in each axis, of (n, LUMA_SIZE, LUMA_SIZE) luma."""
    margin = LUMA_SIZE // 4
    return luma[:, margin:-margin, margin:-margin]


def detect_gratings(luma: np.ndarray) -> np.ndarray:
    """Test whether the centre of each (LUMA_SIZE, LUMA_SIZE) float plane varies along one axis."""
    centre = get_centre(luma)
    falling = (centre[:, 1:, 1:] - centre[:, :-1, :-1]).reshape(len(luma), -1)
    rising = (centre[:, 1:, :-1] - centre[:, :-1, 1:]).reshape(len(luma), -1)
    falling_energy = np.einsum("np,np->n", falling, falling)
    rising_energy = np.einsum("np,np->n", rising, rising)
    cross_energy = np.einsum("np,np->n", falling, rising)
    # The difference and the sum of the eigenvalues of the structure tensor.
    anisotropy = np.hypot(falling_energy - rising_energy, 2 * cross_energy)
    return anisotropy > GRATING_COHERENCE * (falling_energy + rising_energy)


@cache
def create_sampling_matrix(
    input_size: int, output_size: int, scale: float, blur: float
) -> np.ndarray:
    """Return the (output_size, input_size) weights that resample the central `scale` of an axis.

    The s.d. of the Gaussian kernel is `blur` input pixels at a scale of 1. At other scales, it is
    adjusted so that a source and its cropped copy have the same total blur.
    """
    positions = (np.arange(output_size) - (output_size - 1) / 2) * scale * input_size / output_size
    offsets = np.arange(input_size) - (input_size - 1) / 2 - positions[:, None]
    variance = max((blur**2 + _FILTER_VARIANCE) * scale**2 - _FILTER_VARIANCE, _FILTER_VARIANCE)
    weights = np.exp(-(offsets**2) / (2 * variance))
    # Subnormal float32 weights would slow the matrix products.
    weights[weights < 1e-6] = 0
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def create_box_matrix(input_size: int, output_size: int) -> np.ndarray:
    """Return the (output_size, input_size) weights that average equal runs of pixels."""
    factor = input_size // output_size
    return np.repeat(np.eye(output_size, dtype=np.float32), factor, axis=1) / factor


def sample_planes(planes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Resample both axes of (n, input_size, input_size) planes with a sampling matrix."""
    columns = planes.reshape(-1, planes.shape[2]) @ weights.T
    return weights @ columns.reshape(len(planes), weights.shape[1], len(weights))


def sample_grid(luma: np.ndarray, scale: float) -> np.ndarray:
    """Resample the central `scale` of (n, LUMA_SIZE, LUMA_SIZE) luma onto the comparison grid."""
    weights = create_sampling_matrix(LUMA_SIZE, GRID_SIZE, scale, GRID_BLUR)
    return sample_planes(luma, weights)


def find_foreground(luma: np.ndarray) -> np.ndarray:
    """Return a mask of what a plain background surrounds, or of everything if there is none."""
    corners = luma[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    has_background = np.ptp(corners, axis=1) <= BACKGROUND_TOLERANCE
    foreground = np.ones(luma.shape, bool)
    levels = corners[has_background].mean(axis=1)[:, None, None]
    differs = np.abs(luma[has_background] - levels) > BACKGROUND_TOLERANCE
    # An aperture that touches the border still mixes background into the border's pixels.
    differs[:, [0, -1]] = False
    differs[:, :, [0, -1]] = False
    for axis in (1, 2):
        is_after_first = np.logical_or.accumulate(differs, axis)
        is_before_last = np.flip(np.logical_or.accumulate(np.flip(differs, axis), axis), axis)
        foreground[has_background] &= is_after_first & is_before_last
    return foreground


def find_interior(foreground: np.ndarray) -> np.ndarray:
    """Return the grid cells to which the background and the outline contribute almost nothing."""
    weights = create_sampling_matrix(LUMA_SIZE, GRID_SIZE, 1.0, INTERIOR_BLUR)
    return sample_planes(foreground.astype(np.float32), weights) > MIN_INTERIOR_WEIGHT


def compute_masked_mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Average the last two axes where `mask` is true. An empty mask gives 0."""
    return np.sum(values * mask, axis=(-2, -1)) / np.maximum(mask.sum(axis=(-2, -1)), 1, dtype="f")


def compute_masked_std(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the standard deviation over the last two axes where `mask` is true."""
    deviations = values - compute_masked_mean(values, mask)[..., None, None]
    return np.sqrt(compute_masked_mean(deviations**2, mask))
