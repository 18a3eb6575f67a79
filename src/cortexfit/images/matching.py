"""Deciding from two thumbnails whether one image is a copy of the other.

A plain background, and the outline that it makes, are shared by whole sets of laboratory stimuli.
They count against a match where they differ, and never in its favour.
"""

from typing import NamedTuple

import numpy as np

from cortexfit.images.thumbnail_analysis import (
    GRID_SIZE,
    compute_masked_mean,
    compute_masked_std,
    create_sampling_matrix,
    detect_gratings,
    find_foreground,
    find_interior,
    get_centre,
    sample_grid,
    sample_planes,
)
from cortexfit.images.thumbnails import COLOUR_SIZE, WHOLE_FRAME

# The ratio between the crop scales of consecutive views, and how many scales each view tests.
SCALE_STEP = 0.9
SCALES_PER_VIEW = 5

# The tolerated RMS difference in luma is a noise term, in grey levels, plus the effect of a
# misalignment, in grid cells. The noise term of a faint image is a fraction of its contrast.
MAX_NOISE = 2.0
MIN_NOISE = 0.3
RELATIVE_NOISE = 0.06
MISALIGNMENT = 0.08
# The tolerated relative difference in contrast, and in the luma of gratings.
CONTRAST_TOLERANCE = 0.04
GRATING_TOLERANCE = 0.03
# The tolerated RMS difference in chroma: grey levels, plus a fraction of the RMS chroma.
CHROMA_NOISE = 3.0
CHROMA_TOLERANCE = 0.15
# A crop or an aperture must leave this many grid cells with a gradient above the noise term.
MIN_TEXTURED_CELL_COUNT = 12

_INNER_CELLS = np.pad(np.ones((GRID_SIZE - 2, GRID_SIZE - 2), bool), 1)


class View(NamedTuple):
    """A hypothesis about which part of its source a copy shows.

    Attributes
    ----------
    frame
        `WHOLE_FRAME` or `SQUARE_FRAME`, of both images.
    is_partial
        Whether the copy may be cropped, or have an aperture.
    scale
        The approximate width of the copy's frame, as a fraction of the source's.
    """

    frame: int
    is_partial: bool
    scale: float = 1.0


def match_copies(copies: np.ndarray, sources: np.ndarray, view: View) -> np.ndarray:
    """Test whether each image shows the part of its paired source that `view` specifies.

    Parameters
    ----------
    copies, sources : (n_pairs,) arrays of thumbnail records
    view : View

    Returns
    -------
    (n_pairs,) bool array
    """
    copy_luma = copies["luma"][:, view.frame].astype(np.float32)
    source_luma = sources["luma"][:, view.frame].astype(np.float32)
    copy_grid = sample_grid(copy_luma, 1.0)
    foreground = find_foreground(copy_luma)
    interior = find_interior(foreground)
    gradient = np.hypot(*np.gradient(copy_grid, axis=(1, 2)))

    if view.is_partial:
        # The source's outermost cells include pixels from outside the crop.
        region = interior & _INNER_CELLS
        scales, source_grid = _align_sources(copy_grid, source_luma, region, view)
    else:
        union = foreground | find_foreground(source_luma)
        region = sample_grid(union.astype(np.float32), 1.0) > 0.25
        scales = np.ones(len(copies))
        source_grid = sample_grid(source_luma, 1.0)
    contrast = compute_masked_std(copy_grid, region)
    noise = np.clip(RELATIVE_NOISE * contrast, MIN_NOISE, MAX_NOISE)[:, None, None]
    # A smaller crop is resampled from fewer pixels of the source, so it is aligned less exactly.
    misalignment = MISALIGNMENT / view.scale**2
    local_gradient = sample_planes(gradient, create_sampling_matrix(GRID_SIZE, GRID_SIZE, 1.0, 0.7))
    errors = (copy_grid - source_grid) / (noise + misalignment * local_gradient)
    is_match = compute_masked_mean(errors**2, region) < 1

    interior &= region
    interior_contrast = compute_masked_std(copy_grid, interior)
    contrast_error = np.abs(interior_contrast - compute_masked_std(source_grid, interior))
    is_match &= contrast_error < CONTRAST_TOLERANCE * interior_contrast + MIN_NOISE
    if view.is_partial:
        is_textured = interior & (gradient > MAX_NOISE)
        is_match &= is_textured.sum(axis=(1, 2)) >= MIN_TEXTURED_CELL_COUNT
    else:
        is_match &= _match_gratings(copy_luma, source_luma)

    for scale in np.unique(scales[is_match]):
        rows = np.flatnonzero(is_match & (scales == scale))
        copy_colours = copies["colour"][rows, view.frame]
        source_colours = sources["colour"][rows, view.frame]
        is_match[rows] = _match_chroma(copy_colours, source_colours, region[rows], scale)
    return is_match


def _align_sources(
    copy_grid: np.ndarray, source_luma: np.ndarray, region: np.ndarray, view: View
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's best crop scale near `view.scale`, and the source's grid at that scale."""
    exponents = np.arange(SCALES_PER_VIEW) / SCALES_PER_VIEW - 0.4
    scales = view.scale * SCALE_STEP**exponents
    scales = np.ones(1) if view.frame == WHOLE_FRAME else scales[scales < 1.001]
    grids = np.stack([sample_grid(source_luma, scale) for scale in scales])
    best_indices = np.einsum("snyx,nyx->sn", (grids - copy_grid) ** 2, region).argmin(axis=0)
    return scales[best_indices], grids[best_indices, np.arange(len(copy_grid))]


def _match_gratings(first_luma: np.ndarray, second_luma: np.ndarray) -> np.ndarray:
    """Return false for each pair of gratings that differ by more than `GRATING_TOLERANCE`."""
    first = get_centre(first_luma)
    errors = np.std(first - get_centre(second_luma), axis=(1, 2))
    is_equal = errors < GRATING_TOLERANCE * first.std(axis=(1, 2)) + MIN_NOISE
    return is_equal | ~(detect_gratings(first_luma) & detect_gratings(second_luma))


def _match_chroma(
    copy_colours: np.ndarray, source_colours: np.ndarray, region: np.ndarray, scale: float
) -> np.ndarray:
    """Compare the chroma of (n_pairs, 3, size, size) colour thumbnails inside `region`."""
    chromas = []
    for colours, window_scale in ((copy_colours, 1.0), (source_colours, scale)):
        planes = colours - colours.mean(axis=1, keepdims=True, dtype=np.float32)
        weights = create_sampling_matrix(COLOUR_SIZE, GRID_SIZE, window_scale, 0.6)
        chromas.append(weights @ planes @ weights.T)
    error = np.sqrt(compute_masked_mean(np.mean((chromas[0] - chromas[1]) ** 2, axis=1), region))
    magnitude = np.sqrt(compute_masked_mean(np.mean(chromas[0] ** 2, axis=1), region))
    return error < CHROMA_NOISE + CHROMA_TOLERANCE * magnitude
