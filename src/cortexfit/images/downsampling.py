"""Downsampling images by matrix products, in about the time that a conversion to Pillow takes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

Kernel = Literal["box", "triangle"]

# The rows of a tall image are first summed in bins, which leaves at least this many.
_MIN_BIN_COUNT = 96
# The largest bin whose sum fits in uint16.
_MAX_BIN_HEIGHT = 257


def downsample_regions(
    image: np.ndarray, extents: Sequence[tuple[int, int]], size: int, kernel: Kernel
) -> Iterator[np.ndarray]:
    """Resample central regions of an image to squares.

    Parameters
    ----------
    image : (height, width, 3) uint8 array
    extents : sequence of (int, int)
        The height and width of each region.
    size : int
    kernel : {"box", "triangle"}

    Yields
    ------
    (3, size, size) float32 array
    """
    height, width = image.shape[:2]
    rows = image.reshape(height, -1)
    bin_height = min(max(height // _MIN_BIN_COUNT, 1), _MAX_BIN_HEIGHT)
    if bin_height > 1:
        bins = rows[: height - height % bin_height].reshape(-1, bin_height, rows.shape[1])
        rows = bins.sum(axis=1, dtype=np.uint16)
    rows = rows.astype(np.float32)
    for region_height, region_width in extents:
        row_weights = _create_weights(height, region_height, size, kernel, bin_height)
        columns = (rows.T @ row_weights.T).reshape(width, 3 * size)
        column_weights = _create_weights(width, region_width, size, kernel, 1)
        yield (columns.T @ column_weights.T).reshape(3, size, size)


@lru_cache(maxsize=256)
def _create_weights(
    length: int, extent: int, size: int, kernel: Kernel, bin_length: int
) -> np.ndarray:
    """Return the (size, n_bins) weights that resample the central `extent` of a binned axis."""
    step = extent / size / bin_length
    positions = (length - extent) / 2 / bin_length + (np.arange(size, dtype="f") + 0.5) * step
    distances = np.abs(np.arange(length // bin_length, dtype="f") + 0.5 - positions[:, None])
    if kernel == "box":
        weights = np.clip((step + 1) / 2 - distances, 0, 1)
    else:
        weights = np.maximum(1 - distances / max(step, 1), 0)
    return weights / (bin_length * weights.sum(axis=1, keepdims=True))
