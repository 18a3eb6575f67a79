"""Statistics of recorded responses that need no model: reliability, drift and the noise ceiling.

Responses are NaN where missing, and a statistic is NaN where the responses cannot give it.
"""

import numpy as np
import pandas as pd

from cortexfit.io.responses.recording import summarise_trials
from cortexfit.readouts.scores import Moments

# A correlation of fewer values is not reported.
MIN_SAMPLE_COUNT = 4


def compute_reliability(
    values: np.ndarray, image_indices: np.ndarray, trial_numbers: np.ndarray
) -> np.ndarray:
    """Correlate the means of each image's odd and even repeats, over the repeated images.

    Parameters
    ----------
    values : array of shape (n_trials, n_neurons)
    image_indices : int array of shape (n_trials,)
    trial_numbers : array of shape (n_trials,)
        Of two trials of one image, the later has the higher number.

    Returns
    -------
    array of shape (n_neurons,)
        Pearson's r, without a correction for the halved number of repeats.
    """
    repeat_numbers = pd.Series(trial_numbers).groupby(image_indices).rank(method="first")
    is_odd = repeat_numbers.to_numpy() % 2 == 1
    odd_means, even_means = (
        summarise_trials(values[mask], image_indices[mask], image_indices.max() + 1)[0]
        for mask in (is_odd, ~is_odd)
    )
    return _correlate_columns(odd_means, even_means)


def compute_drift(
    values: np.ndarray, image_indices: np.ndarray, trial_numbers: np.ndarray
) -> np.ndarray:
    """Return the (n_neurons,) partial correlation of response and trial number, given the image.

    The parameters are those of `compute_reliability`. Only repeats of one image are compared, so
    the order of the images has no effect.
    """
    times = np.where(np.isfinite(values), trial_numbers[:, None], np.nan)
    residuals = []
    for array in (times, values):
        means, repeat_counts, _ = summarise_trials(array, image_indices, image_indices.max() + 1)
        residuals.append(array - np.where(repeat_counts > 1, means, np.nan)[image_indices])
    return _correlate_columns(*residuals)


def compute_noise_ceiling(means: np.ndarray, noise_variance: np.ndarray) -> np.ndarray:
    """Return the (n_neurons,) r2 that a perfect model is expected to reach, within 0 to 1.

    Parameters
    ----------
    means, noise_variance : arrays of shape (n_images, n_neurons)
        The mean responses that are scored, and the variance of each.
    """
    correction = Moments(means, means).compute_noise_correction(noise_variance)
    return correction.signal_fraction.clip(0, 1)


def _correlate_columns(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return Pearson's r over the rows in which both are finite, or NaN if either is constant."""
    is_paired = np.isfinite(first) & np.isfinite(second)
    first, second = (np.where(is_paired, array, np.nan) for array in (first, second))
    is_defined = (is_paired.sum(axis=0) >= MIN_SAMPLE_COUNT) & (
        np.fmax.reduce(first) > np.fmin.reduce(first)
    )
    return np.where(is_defined, Moments(first, second).compute_correlation(), np.nan)
