"""Finding the few pairs of images that are worth comparing in full, by matrix products.

Each image has a short vector and a radius for each view. A pair is a candidate if the squared
distance between its vectors is below the sum of its squared radii.
"""

from collections.abc import Iterator

import numpy as np

from cortexfit.images.gaudy_matching import (
    MAX_GAUDY_RESIDUAL,
    compute_gaudy_distances,
    compute_gaudy_tolerances,
    compute_gaudy_vectors,
)
from cortexfit.images.matching import SCALE_STEP, View
from cortexfit.images.thumbnail_analysis import (
    create_sampling_matrix,
    detect_gratings,
    find_foreground,
    find_interior,
    get_centre,
    sample_planes,
)
from cortexfit.images.thumbnails import LUMA_SIZE, SQUARE_FRAME, WHOLE_FRAME

VIEWS = (
    View(WHOLE_FRAME, is_partial=False),
    View(SQUARE_FRAME, is_partial=False),
    View(WHOLE_FRAME, is_partial=True),
    *(View(SQUARE_FRAME, is_partial=True, scale=SCALE_STEP**power) for power in range(6)),
)
# An image with more candidates than this in one view keeps only the nearest, so that the number of
# full comparisons is linear in the number of images, even if they all look alike.
MAX_CANDIDATE_COUNT = 12
NEAREST_COUNT = 4
# The size of a block of the distance matrix, and the number of images or pairs per batch.
BLOCK_VALUE_COUNT = 2**17
MIN_BLOCK_ROW_COUNT = 64
BATCH_SIZE = 256

# A vector is the luma on a grid of this size. A partial view samples only the central fraction of
# the copy, which apertures leave visible.
VECTOR_GRID_SIZE = 6
VECTOR_BLUR = 3.2
CENTRE_FRACTION = 0.42
# A radius is an RMS difference in grey levels: a fraction of the vector's s.d., within limits.
FULL_RELATIVE_RADIUS = 0.05
FULL_RADIUS_LIMITS = (0.3, 1.5)
PARTIAL_RELATIVE_RADIUS = 0.18
PARTIAL_RADIUS_LIMITS = (1.0, 8.0)
# A partial view needs a vector whose s.d. exceeds this many grey levels.
MIN_CONTRAST = 0.5
# An image is uniform if its luma spans at most this many grey levels.
MAX_UNIFORM_RANGE = 2
# An image is unresolved if downsampling retains less than this fraction of its centre's contrast.
MIN_RETAINED_CONTRAST = 0.12


class Descriptors:
    """The vectors of a set of images.

    The last column of a vector is its squared radius, which is -1 if the image cannot match.

    Attributes
    ----------
    records : (n_images,) array of thumbnail records
    vectors : dict of View to (n_images, n_dimensions + 1) float32 array
    gaudy_copy_vectors, gaudy_source_vectors : (n_images, n_dimensions + 1) float32 array
        For an image as a gaudy copy, and as the source of one.
    is_grating : (n_images,) bool array
        Cropping or binarising a grating gives another stimulus, so gratings match only in full.
    gaudy_residuals, gaudy_tolerances
        As `compute_gaudy_vectors` and `compute_gaudy_tolerances` return them.
    """

    def __init__(self, records: np.ndarray) -> None:
        self.records = records
        vector_batches: dict[View, list[np.ndarray]] = {view: [] for view in VIEWS}
        gaudy_batches = []
        for start in range(0, len(records), BATCH_SIZE):
            batch = records[start : start + BATCH_SIZE]
            frames = np.moveaxis(batch["luma"], 1, 0).astype(np.float32, order="C")
            luma = frames[WHOLE_FRAME]
            is_resolved = _detect_resolved(luma, batch["centre_contrast"])
            is_grating = detect_gratings(luma)
            for view in VIEWS:
                is_eligible = is_resolved & ~is_grating if view.is_partial else is_resolved
                vector_batches[view].append(_compute_vectors(frames[view.frame], view, is_eligible))
            interior = find_interior(find_foreground(luma))
            tolerances = compute_gaudy_tolerances(batch, interior)
            gaudy_batches.append(
                (*compute_gaudy_vectors(batch, luma, interior), tolerances, is_grating)
            )
        self.vectors = {view: np.concatenate(vector_batches.pop(view)) for view in VIEWS}

        vectors, residuals, tolerances, is_grating = map(
            np.concatenate, zip(*gaudy_batches, strict=True)
        )
        self.is_grating = is_grating
        self.gaudy_residuals = residuals
        self.gaudy_tolerances = tolerances
        is_gaudy = residuals < MAX_GAUDY_RESIDUAL
        self.gaudy_copy_vectors = _append_radii(vectors, 0, is_gaudy)
        squared_radii = tolerances.max(axis=1)
        self.gaudy_source_vectors = _append_radii(vectors, squared_radii, squared_radii > 1)


def _append_radii(
    vectors: np.ndarray, squared_radii: np.ndarray | float, is_eligible: np.ndarray
) -> np.ndarray:
    return np.column_stack([vectors, np.where(is_eligible, squared_radii, -1).astype(np.float32)])


def _detect_resolved(luma: np.ndarray, centre_contrast: np.ndarray) -> np.ndarray:
    """Return false for uniform images, and for patterns too fine for the thumbnail to show."""
    is_uniform = np.ptp(luma.reshape(len(luma), -1), axis=1) <= MAX_UNIFORM_RANGE
    retained_contrast = get_centre(luma).std(axis=(1, 2))
    return ~is_uniform & (retained_contrast >= MIN_RETAINED_CONTRAST * centre_contrast)


def _compute_vectors(luma: np.ndarray, view: View, is_eligible: np.ndarray) -> np.ndarray:
    scale = CENTRE_FRACTION * view.scale if view.is_partial else 1.0
    weights = create_sampling_matrix(LUMA_SIZE, VECTOR_GRID_SIZE, scale, VECTOR_BLUR)
    vectors = sample_planes(luma, weights).reshape(len(luma), -1) - 128
    contrast = vectors.std(axis=1)
    if view.is_partial:
        radii = np.clip(PARTIAL_RELATIVE_RADIUS * contrast, *PARTIAL_RADIUS_LIMITS)
        is_eligible = is_eligible & (contrast > MIN_CONTRAST)
    else:
        radii = np.clip(FULL_RELATIVE_RADIUS * contrast, *FULL_RADIUS_LIMITS)
    return _append_radii(vectors, vectors.shape[1] * radii**2, is_eligible)


def iterate_copy_candidates(
    copies: Descriptors,
    sources: Descriptors,
    copy_indices: np.ndarray | None = None,
    source_indices: np.ndarray | None = None,
) -> Iterator[tuple[View, np.ndarray]]:
    """Yield batches of pairs in which the first image may be a copy of the second.

    Parameters
    ----------
    copies, sources : Descriptors
    copy_indices, source_indices : int array, optional
        The images to consider. By default, all.

    Yields
    ------
    view : View
    pairs : (2, n_pairs) int array
        Indices into `copies` and into `sources`.
    """
    if copy_indices is None:
        copy_indices = np.arange(len(copies.records))
    if source_indices is None:
        source_indices = np.arange(len(sources.records))
    for view in VIEWS:
        copy_vectors = copies.vectors[view._replace(scale=1.0)]
        source_vectors = sources.vectors[view]
        for pairs in _iterate_close_pairs(
            copy_vectors, source_vectors, copy_indices, source_indices
        ):
            yield view, pairs


def iterate_gaudy_matches(
    copies: Descriptors, sources: Descriptors
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of pairs in which the first image is the gaudy version of the second.

    Yields
    ------
    pairs : (2, n_pairs) int array
        Indices into `copies` and into `sources`.
    distances : (n_pairs,) float array
        Between 0 and 1.
    """
    indices = [np.arange(len(images.records)) for images in (copies, sources)]
    for candidates in _iterate_close_pairs(
        copies.gaudy_copy_vectors, sources.gaudy_source_vectors, *indices
    ):
        is_gaudier = copies.gaudy_residuals[candidates[0]] < sources.gaudy_residuals[candidates[1]]
        are_gratings = copies.is_grating[candidates[0]] & sources.is_grating[candidates[1]]
        pairs = candidates[:, is_gaudier & ~are_gratings]
        if pairs.size:
            distances = compute_gaudy_distances(
                copies.records["gaudy"][pairs[0]],
                sources.records["gaudy"][pairs[1]],
                sources.gaudy_tolerances[pairs[1]],
            )
            yield pairs[:, distances <= 1], distances[distances <= 1]


def _iterate_close_pairs(
    first: np.ndarray, second: np.ndarray, first_indices: np.ndarray, second_indices: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield (2, n_pairs) indices of the rows of `first` and `second` that are candidates."""
    first_indices = first_indices[first[first_indices, -1] >= 0]
    second_indices = second_indices[second[second_indices, -1] >= 0]
    if not len(first_indices) or not len(second_indices):
        return
    # The product of two such rows is half of (sum of squared radii - squared distance).
    left = _append_offsets(first[first_indices])
    right = _append_offsets(second[second_indices])
    right[:, [-2, -1]] = right[:, [-1, -2]]
    right = np.ascontiguousarray(right.T)
    squared_radii = second[second_indices, -1]

    row_count = max(BLOCK_VALUE_COUNT // len(second_indices), MIN_BLOCK_ROW_COUNT)
    pending = np.empty((2, 0), int)
    for start in range(0, len(left), row_count):
        rows, columns = _select_candidates(left[start : start + row_count] @ right, squared_radii)
        pending = np.hstack([pending, [first_indices[start + rows], second_indices[columns]]])
        while pending.shape[1] >= BATCH_SIZE:
            yield pending[:, :BATCH_SIZE]
            pending = pending[:, BATCH_SIZE:]
    if pending.size:
        yield pending


def _select_candidates(
    margins: np.ndarray, squared_radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the positive `margins`, with a bounded number per row.

    `squared_radii` are those of the columns.
    """
    rows = np.flatnonzero(margins.max(axis=1) > 0)
    is_candidate = margins[rows] > 0
    truncated_rows = np.flatnonzero(np.count_nonzero(is_candidate, axis=1) > MAX_CANDIDATE_COUNT)
    if len(truncated_rows):
        # These are the squared distances, less a constant for each row.
        distances = squared_radii - 2 * margins[rows[truncated_rows]]
        distances[~is_candidate[truncated_rows]] = np.inf
        nearest_columns = np.argpartition(distances, NEAREST_COUNT, axis=1)[:, :NEAREST_COUNT]
        is_candidate[truncated_rows] = False
        is_candidate[truncated_rows[:, None], nearest_columns] = True
    row_indices, columns = np.divmod(np.flatnonzero(is_candidate), margins.shape[1])
    return rows[row_indices], columns


def _append_offsets(rows: np.ndarray) -> np.ndarray:
    """Replace the squared radius by two columns: (squared radius - squared norm) / 2, and 1."""
    vectors = rows[:, :-1]
    offsets = (rows[:, -1] - np.einsum("nd,nd->n", vectors, vectors)) / 2
    return np.column_stack([vectors, offsets, np.ones_like(offsets)])
