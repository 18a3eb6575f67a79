"""Inferring which axes of an array are images, neurons and repeats."""

import numpy as np

from cortexfit.errors import InputError
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.statistics import compute_nan_mean

AXES = ("neurons", "images", "repeats", "times")
# The evidence required to identify the repeat axis by correlation, in standard errors.
MIN_Z_SCORE = 3
# An axis may be time if it has this many entries, and adjacent ones correlate this much.
MIN_TIME_BINS = 8
MIN_TIME_CORRELATION = 0.25
# A smooth mean profile is a time course if its s.d. is this fraction of the s.d. of all values.
MIN_PROFILE_RATIO = 0.2


def infer_axes(
    array: np.ndarray, source: ResponseSource, image_count: int, time_count: int | None = None
) -> list[str]:
    """Return the name of each axis of `array`, or raise InputError if the order is ambiguous.

    Parameters
    ----------
    array : float array
    source : ResponseSource
    image_count : int
        The length of the image axis.
    time_count : int, optional
        The length of the file's time vector.
    """
    description = f"{source.file} has shape {array.shape}"
    remedy = f"Name its axes in order, such as `axes: {' '.join(AXES[: array.ndim])}`."
    if image_count not in array.shape:
        raise InputError(
            f"{description}, but {source.image_set} holds {image_count} images. One axis must have "
            "an entry for each image, in the natural sort order of their names, or the file must "
            "label that axis."
        )
    if array.shape.count(image_count) > 1:
        raise InputError(f"{description}, so two axes could be the {image_count} images. {remedy}")
    if time_count != image_count and array.ndim > 1 and array.shape.count(time_count or 0) == 1:
        time_axis = array.shape.index(time_count)
        axes = infer_axes(array.mean(axis=time_axis), source, image_count)
        return [*axes[:time_axis], "times", *axes[time_axis:]]
    if array.ndim > 3:
        raise InputError(f"{description}. {remedy}")

    image_axis = array.shape.index(image_count)
    axes = ["neurons", "repeats"][: array.ndim - 1]
    if array.ndim == 3:
        repeat_axis = _infer_repeat_axis(np.moveaxis(array, image_axis, 0))
        if repeat_axis is None:
            raise InputError(
                f"{description}, and either other axis could be the repeats, or time. {remedy} "
                "Write `times` for an axis of time bins."
            )
        if repeat_axis == 1:
            axes.reverse()
    axes.insert(image_axis, "images")
    return axes


def _infer_repeat_axis(array: np.ndarray) -> int | None:
    """Return the repeat axis (1 or 2) of a 3-D array with images first, or None if unknown."""
    is_axis_1_padded = _is_last_axis_padded(array.swapaxes(1, 2))
    is_axis_2_padded = _is_last_axis_padded(array)
    if is_axis_1_padded != is_axis_2_padded:
        return 1 if is_axis_1_padded else 2
    return 2 if _is_last_axis_more_correlated(array) and not _is_last_axis_smooth(array) else None


def _is_last_axis_smooth(array: np.ndarray) -> bool:
    """Test whether a 3-D array with images first varies along axis 2 as a time course does."""
    if array.shape[2] < MIN_TIME_BINS:
        return False
    residuals = array - compute_nan_mean(array, 2)[:, :, None]
    profiles = compute_nan_mean(residuals, 0)
    if _compute_autocorrelation(residuals - profiles) > MIN_TIME_CORRELATION:
        return True
    profile = compute_nan_mean(profiles, 0)
    is_large = np.nanstd(profile) > MIN_PROFILE_RATIO * np.nanstd(residuals)
    return bool(is_large and _compute_autocorrelation(profile) > 2 * MIN_TIME_CORRELATION)


def _compute_autocorrelation(centred: np.ndarray) -> float:
    """Return the correlation between adjacent entries of the last axis."""
    return np.nansum(centred[..., 1:] * centred[..., :-1]) / (np.nansum(centred**2) + 1e-30)


def _is_last_axis_padded(array: np.ndarray) -> bool:
    """Test whether an (images, neurons, repeats) array has all-NaN trials, and only at the end."""
    is_missing = np.isnan(array).all(axis=1)
    is_recorded_image = ~is_missing.all(axis=1)
    is_missing = is_missing[is_recorded_image]
    # An index that is missing for every image could equally be an unrecorded neuron.
    has_unequal_repeats = (is_missing.any(axis=0) & ~is_missing.all(axis=0)).any()
    is_only_trailing = (is_missing[:, :-1] <= is_missing[:, 1:]).all()
    return bool(has_unequal_repeats and is_only_trailing)


def _is_last_axis_more_correlated(array: np.ndarray) -> bool:
    """Test whether a 3-D array with images first correlates more along axis 2 than along axis 1.

    Repeats of one neuron correlate more than different neurons do. An axis of length 1 has no
    correlation to measure, and is accepted as the repeat axis only if it is last.
    """
    if 1 in array.shape[1:]:
        return array.shape[2] == 1
    centred = array - compute_nan_mean(array, 0)
    z_scores = np.nan_to_num(centred / np.sqrt(compute_nan_mean(centred**2, 0) + 1e-30))
    differences = _sum_cross_products(z_scores, axis=2) - _sum_cross_products(z_scores, axis=1)
    return bool(differences.mean() > MIN_Z_SCORE * differences.std() / np.sqrt(len(differences)))


def _sum_cross_products(z_scores: np.ndarray, axis: int) -> np.ndarray:
    """For each image, sum the products of each entry with the mean of the others along `axis`."""
    cross_products = z_scores.sum(axis) ** 2 - (z_scores**2).sum(axis)
    return (cross_products / (z_scores.shape[axis] - 1)).sum(axis=1)
