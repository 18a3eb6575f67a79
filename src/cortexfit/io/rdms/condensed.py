"""Converting RDMs to SciPy's condensed form: the upper triangle in row-major order."""

from collections.abc import Sequence
from itertools import pairwise
from math import isqrt

import numpy as np

from cortexfit.errors import InputError
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource

# The permitted asymmetry, as a fraction of the largest absolute value.
SYMMETRY_TOLERANCE = 1e-3
MIN_IMAGE_COUNT = 3

_PAIR_ORDER_NOTES = {
    None: "pair order assumed: the upper triangle by rows, as pdist and squareform write it "
    "(for MATLAB's R(triu(true(n), 1)), set `pair_order: columns`)",
    "rows": "pair order: the upper triangle by rows",
    "columns": "pair order: the upper triangle by columns",
}


def count_pairs(image_count: int) -> int:
    """Return the length of a condensed RDM of `image_count` images."""
    return image_count * (image_count - 1) // 2


def count_images(pair_count: int) -> int:
    """Return the inverse of `count_pairs`, rounded down."""
    return (1 + isqrt(1 + 8 * pair_count)) // 2


def get_pair_index(first: np.ndarray, second: np.ndarray, image_count: int) -> np.ndarray:
    """Return the condensed index of each pair of different images, given in either order."""
    lower = np.minimum(first, second)
    upper = np.maximum(first, second)
    return image_count * lower - lower * (lower + 1) // 2 + upper - lower - 1


def is_rdm_shape(shape: tuple[int, ...], image_count: int) -> bool:
    """Test whether an array of this shape can hold square or condensed RDMs of that many images."""
    is_square = (image_count, image_count) in pairwise(shape)
    return image_count >= MIN_IMAGE_COUNT and (is_square or count_pairs(image_count) in shape)


def convert_to_condensed(
    source: RdmSource, array: np.ndarray, image_counts: Sequence[int]
) -> LabelledRdms:
    """Convert square or condensed matrices to unlabelled, condensed RDMs.

    Parameters
    ----------
    source : RdmSource
    array : float array
        Has two adjacent image axes, or a pair axis. Its other axes keep their order.
    image_counts : sequence of int
        The possible numbers of images. The first that fits the shape of `array` is used.
    """
    image_count = next((n for n in image_counts if is_rdm_shape(array.shape, n)), None)
    if image_count is None:
        raise create_size_error(source, array.shape)
    axes = list(source.options.axes or [])
    if ("images" in axes or "pairs" in axes) and len(axes) != array.ndim:
        array = np.squeeze(array)
    square_axes, pair_axes = _find_image_axes(array.shape, image_count, axes)
    if square_axes:
        source.reject_option("pair_order", "holds square RDMs")
        layouts = [np.moveaxis(array, (axis, axis + 1), (-2, -1)) for axis in square_axes]
        return LabelledRdms(_condense_squares(source, layouts))
    if not pair_axes:
        raise InputError(
            f"{source.file} has shape {array.shape}, which does not match `axes: {' '.join(axes)}` "
            f"for {image_count} images. Correct `axes`."
        )
    values = np.moveaxis(array, pair_axes[0], -1)
    if _has_pair_index_rows(values, image_count):
        raise InputError(
            f"{source.file} begins with two columns of image numbers, so it is a list of pairs. "
            "Save it as a table with a header such as image_1,image_2,dissimilarity, or set "
            "`labels` to the names of those two columns."
        )
    if source.options.pair_order == "columns":
        pair_indices = get_pair_index(*np.tril_indices(image_count, -1), image_count)
        values = values[..., np.argsort(pair_indices)]
    notes = [_PAIR_ORDER_NOTES[source.options.pair_order]]
    if len(pair_axes) > 1:
        notes.append(f"axis {pair_axes[0] + 1} of {array.shape} assumed to be the pairs")
    return LabelledRdms(values, notes=notes)


def create_size_error(source: RdmSource, shape: tuple[int, ...]) -> InputError:
    """Return the error for RDMs of this shape that have the wrong number of images."""
    description = f"{source.file} has shape {shape}"
    implied_count = _infer_image_count(shape)
    if implied_count is not None:
        description += f", an RDM of {implied_count} stimuli"
    return InputError(
        f"{description}, but {source.image_set} holds {source.image_count} images. Specify the "
        "images on which the RDM was measured, or save an image name for each of its rows."
    )


def check_diagonal(source: RdmSource, diagonal: np.ndarray, pairs: np.ndarray) -> None:
    """Raise InputError if the diagonal shows similarities that `kind` does not declare."""
    diagonal = diagonal[np.isfinite(diagonal)]
    if source.options.kind == "similarity" or not diagonal.size or np.isnan(pairs).all():
        return
    median = np.median(diagonal)
    if median > 0 and median > np.nanmedian(pairs):
        raise InputError(
            f"{source.file} is largest on its diagonal, so it contains similarities. "
            "Add `kind: similarity`, or save dissimilarities."
        )


def _find_image_axes(
    shape: tuple[int, ...], image_count: int, axes: Sequence[str]
) -> tuple[list[int], list[int]]:
    """Return the possible first axes of a square, and the possible pair axes, the last first."""
    indices = list(reversed(range(len(shape))))
    square_axes = [axis for axis in indices if shape[axis : axis + 2] == (image_count,) * 2]
    pair_axes = [axis for axis in indices if shape[axis] == count_pairs(image_count)]
    if "images" not in axes and "pairs" not in axes:
        return square_axes, pair_axes
    if len(axes) != len(shape):
        return [], []
    return (
        [axis for axis in square_axes if axes[axis] == axes[axis + 1] == "images"],
        [axis for axis in pair_axes if axes[axis] == "pairs"],
    )


def _has_pair_index_rows(values: np.ndarray, image_count: int) -> bool:
    """Test whether rows 0 and 1 of (n_rows, n_pairs) `values` list each pair of n numbers once."""
    if values.ndim != 2 or len(values) < 3 or len(np.unique(values[:2])) != image_count:
        return False
    pairs = np.unique(np.sort(values[:2], axis=0), axis=1)
    return pairs.shape[1] == values.shape[1] and bool((pairs[0] < pairs[1]).all())


def _condense_squares(source: RdmSource, layouts: list[np.ndarray]) -> np.ndarray:
    """Condense the first (..., n, n) layout that is symmetric or triangular."""
    for squares in layouts:
        rdms = _extract_triangle(squares)
        if rdms is not None:
            check_diagonal(source, np.diagonal(squares, axis1=-2, axis2=-1), rdms)
            return rdms
    raise InputError(
        f"{source.file} is not symmetric, so it is not an RDM. Check that its rows and columns "
        "have the same order."
    )


def _extract_triangle(squares: np.ndarray) -> np.ndarray | None:
    """Return the pairs of symmetric or triangular matrices, or None if they are neither."""
    rows, columns = np.triu_indices(squares.shape[-1], 1)
    upper = squares[..., rows, columns]
    lower = squares[..., columns, rows]
    if np.array_equal(upper, lower) or not np.nan_to_num(lower).any():
        return upper
    if not np.nan_to_num(upper).any():
        return lower
    max_asymmetry = np.nan_to_num(np.abs(upper - lower)).max()
    if max_asymmetry > SYMMETRY_TOLERANCE * np.nanmax(np.abs(upper)):
        return None
    return np.where(np.isnan(upper), lower, upper)


def _infer_image_count(shape: tuple[int, ...]) -> int | None:
    """Return the image count of square or condensed RDMs of this shape, or None if it has none."""
    for size, preceding_size in pairwise(reversed(shape)):
        if size == preceding_size:
            return size
    for size in reversed(shape):
        if size > 1 and count_pairs(count_images(size)) == size:
            return count_images(size)
    return None
