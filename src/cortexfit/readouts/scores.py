"""Prediction scores: (n_images, n_neurons) arrays in, one score per neuron out.

`observed` is NaN where a neuron was not recorded, and those images are excluded from its score. A
neuron scores NaN if it is constant, or if a prediction of a recorded response is not finite.

Every score is a function of sums over images. Given `Jackknife.sum_images` as its `sum_images`, a
function returns the (n_replicates, n_neurons) scores of the jackknife's replicates instead.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

# The corrected r2 is undefined unless the signal exceeds this fraction of the observed variance.
MIN_SIGNAL_FRACTION = 0.1
# A centred sum of squares below this fraction of the sum over all images is rounding error.
ROUNDING_FRACTION = 1e-10

ImageSummation = Callable[[np.ndarray], np.ndarray]
SUM_ALL_IMAGES: ImageSummation = partial(np.sum, axis=0)


class NoiseCorrection(NamedTuple):
    """The terms of the corrected r2, as fractions of the observed variance.

    Attributes
    ----------
    explained_fraction
        r2, less the part that is expected from the noise alone.
    signal_fraction
        The variance of the expected responses.
    """

    explained_fraction: np.ndarray
    signal_fraction: np.ndarray

    def compute_ratio(self) -> np.ndarray:
        """Return the corrected r2, or NaN where `signal_fraction` <= MIN_SIGNAL_FRACTION."""
        is_reliable = self.signal_fraction > MIN_SIGNAL_FRACTION
        return self.explained_fraction / np.where(is_reliable, self.signal_fraction, np.nan)


class Moments:
    """The centred second moments of predictions and responses, over each neuron's recorded images.

    Parameters
    ----------
    predicted, observed : arrays of shape (n_images, n_neurons)
    sum_images : callable
        Sums an (n_images, n_neurons) array over all images, or over each replicate's images.
    """

    def __init__(
        self,
        predicted: np.ndarray,
        observed: np.ndarray,
        sum_images: ImageSummation = SUM_ALL_IMAGES,
    ) -> None:
        self._sum_images = sum_images
        self._is_recorded = np.isfinite(observed)
        self._image_counts = np.maximum(sum_images(self._is_recorded.astype(float)), 1)
        self._predicted = self._centre_columns(predicted)
        centred_observed = self._centre_columns(observed)
        predicted_sum = sum_images(self._predicted)
        observed_sum = sum_images(centred_observed)
        self._predicted_mean = predicted_sum / self._image_counts
        self._predicted_power = self._compute_power(self._predicted, predicted_sum)
        self._observed_power = self._compute_power(centred_observed, observed_sum)
        self._cross_product = (
            sum_images(self._predicted * centred_observed) - self._predicted_mean * observed_sum
        )
        # A neuron that varies in only one image is scored, though one replicate of it is constant.
        is_scored = centred_observed.any(axis=0) & np.isfinite(self._predicted).all(axis=0)
        self._nan_if_unscored = np.where(is_scored, 0, np.nan)

    def compute_correlation(self) -> np.ndarray:
        """Return Pearson's r, which is 0 for a constant prediction."""
        norm = np.sqrt(self._predicted_power * self._observed_power)
        return _divide_or_zero(self._cross_product, norm) + self._nan_if_unscored

    def compute_explained_variance(self, residuals: np.ndarray) -> np.ndarray:
        """Return 1 - SSE/SST, given the (n_images, n_neurons) prediction errors."""
        is_finite = np.isfinite(residuals)
        residual_power = self._sum_images(np.square(np.where(is_finite, residuals, 0)))
        explained_power = self._observed_power - residual_power
        return _divide_or_zero(explained_power, self._observed_power) + self._nan_if_unscored

    def compute_noise_correction(self, noise_variance: np.ndarray) -> NoiseCorrection:
        """Return the terms of the corrected r2, given the variance of each observed mean."""
        noise_variance = np.where(self._is_recorded, noise_variance, 0)
        noise_power = self._sum_images(noise_variance)
        signal_power = self._observed_power - (1 - 1 / self._image_counts) * noise_power
        weighted_noise = self._predicted * noise_variance
        noise_bias = (
            self._sum_images(self._predicted * weighted_noise)
            - 2 * self._predicted_mean * self._sum_images(weighted_noise)
            + np.square(self._predicted_mean) * noise_power
        )
        # All replicates take the sign of the first, because the estimate is discontinuous at r = 0.
        sign = np.sign(np.atleast_2d(self._cross_product)[0])
        explained_power = sign * _divide_or_zero(
            np.square(self._cross_product) - noise_bias, self._predicted_power
        )
        nan_if_undefined = np.where(np.isfinite(noise_power), self._nan_if_unscored, np.nan)
        return NoiseCorrection(
            _divide_or_zero(explained_power, self._observed_power) + nan_if_undefined,
            _divide_or_zero(signal_power, self._observed_power) + nan_if_undefined,
        )

    def _centre_columns(self, values: np.ndarray) -> np.ndarray:
        """Subtract each column's mean over the recorded images, and set the other images to 0."""
        # Subtracting a column's first value beforehand makes a constant column exactly 0.
        first_values = np.take_along_axis(values, self._is_recorded.argmax(axis=0)[None], axis=0)
        with np.errstate(invalid="ignore"):
            shifted = np.where(self._is_recorded, values - first_values.astype(float), 0)
            means = shifted.sum(axis=0) / np.maximum(self._is_recorded.sum(axis=0), 1)
            centred = np.where(self._is_recorded, shifted - means, 0)
        centred[:, ~np.isfinite(means)] = np.nan
        return centred

    def _compute_power(self, values: np.ndarray, value_sum: np.ndarray) -> np.ndarray:
        squares = np.square(values)
        power = self._sum_images(squares) - np.square(value_sum) / self._image_counts
        return np.where(power > ROUNDING_FRACTION * squares.sum(axis=0), power, 0)


def compute_r2(
    predicted: np.ndarray, observed: np.ndarray, sum_images: ImageSummation = SUM_ALL_IMAGES
) -> np.ndarray:
    """Return the signed squared Pearson correlation, r * |r|. A constant prediction scores 0."""
    correlation = Moments(predicted, observed, sum_images).compute_correlation()
    return correlation * np.abs(correlation)


def compute_explained_variance(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return 1 - SSE/SST, which unlike r2 penalises errors of gain and offset."""
    residuals = predicted.astype(float) - observed
    return Moments(predicted, observed).compute_explained_variance(residuals)


def compute_corrected_r2(
    predicted: np.ndarray, observed: np.ndarray, noise_variance: np.ndarray
) -> np.ndarray:
    """Return Pospisil & Bair's (2021) unbiased r2 with the expected responses, signed as r is.

    Parameters
    ----------
    predicted, observed : arrays of shape (n_images, n_neurons)
    noise_variance : array of shape (n_images, n_neurons)
        The variance of each mean in `observed`; NaN without repeats.

    Returns
    -------
    array of shape (n_neurons,)
        1 for a perfect model. NaN without repeats, or where the signal, which is the denominator,
        is at most MIN_SIGNAL_FRACTION of the observed variance.
    """
    return Moments(predicted, observed).compute_noise_correction(noise_variance).compute_ratio()


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)
