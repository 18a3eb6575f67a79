"""The jackknife over images: each replicate leaves out one image, or one group of near-duplicates.

An array of replicates has the estimate from all images at index 0 of its first axis.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cortexfit.statistics import Estimate, compute_critical_value

# A correlation in a replicate of two images is always 1 or -1.
MIN_GROUP_COUNT = 4


class Jackknife:
    """Computes the sums over images of all replicates, in time linear in the image count.

    Parameters
    ----------
    groups : array of shape (n_images,)
        Images with equal labels are left out together, because their responses are dependent.
    """

    def __init__(self, groups: np.ndarray) -> None:
        labels, group_indices = np.unique(groups, return_inverse=True)
        self.replicate_count = 1 + len(labels)
        # Row i selects the images that replicate i leaves out, so row 0 is empty.
        self._omitted_images = csr_array(
            (np.ones(len(groups)), (1 + group_indices, np.arange(len(groups))))
        )

    def sum_images(self, values: np.ndarray) -> np.ndarray:
        """Sum (n_images, n_neurons) `values` for each replicate, as (n_replicates, n_neurons)."""
        return values.sum(axis=0) - self._omitted_images @ values


class SamplingError(NamedTuple):
    """The jackknife's estimates of the error of one statistic, or of an array of them.

    Attributes
    ----------
    bias, standard_error
    critical_value
        The multiple of `standard_error` that is the half-width of a 95% interval.
    """

    bias: np.ndarray
    standard_error: np.ndarray
    critical_value: np.ndarray

    @property
    def half_width(self) -> np.ndarray:
        """The half-width of the 95% interval."""
        return self.critical_value * self.standard_error


def compute_deviations(replicates: np.ndarray) -> np.ndarray:
    """Return (n_groups, ...) deviations whose sums of products are the statistics' covariances."""
    group_count = len(replicates) - 1
    return (replicates[1:] - replicates[1:].mean(axis=0)) * np.sqrt(1 - 1 / group_count)


def estimate_sampling_error(replicates: np.ndarray) -> SamplingError:
    """Estimate the error of `replicates[0]`. An interval needs MIN_GROUP_COUNT groups.

    The degrees of freedom are Satterthwaite's, from the kurtosis of the replicates. They are few
    if a few images dominate the variance, as they do for sparse spike counts.
    """
    group_count = len(replicates) - 1
    squares = np.square(compute_deviations(replicates))
    variance = squares.sum(axis=0)
    variance_of_variance = np.maximum(group_count * squares.var(axis=0), np.finfo(float).tiny)
    degrees_of_freedom = np.clip(2 * variance**2 / variance_of_variance, 1, group_count - 1)
    if group_count < MIN_GROUP_COUNT:
        degrees_of_freedom = np.full_like(variance, np.nan)
    return SamplingError(
        bias=(group_count - 1) * (replicates[1:].mean(axis=0) - replicates[0]),
        standard_error=np.sqrt(variance),
        critical_value=compute_critical_value(degrees_of_freedom),
    )


def remove_bias(replicates: np.ndarray) -> np.ndarray:
    """Return replicates of the bias-corrected statistic, with the same variance and no bias."""
    unbiased_value = replicates[:1] - estimate_sampling_error(replicates).bias
    deviations = replicates[1:] - replicates[1:].mean(axis=0)
    return np.concatenate([unbiased_value, unbiased_value + deviations])


def summarise_jackknife(replicates: np.ndarray) -> Estimate:
    """Convert the (n_replicates,) values of a statistic to an estimate with a symmetric interval.

    The interval is centred on the bias-corrected estimate.
    """
    error = estimate_sampling_error(replicates)
    centre = replicates[0] - error.bias
    return Estimate.from_bounds(replicates[0], centre - error.half_width, centre + error.half_width)
