"""Reliability, drift and the noise ceiling, against SciPy and planted values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import pearsonr

from cortexfit.io.responses.recording import summarise_trials
from cortexfit.neurons.response_statistics import (
    compute_drift,
    compute_noise_ceiling,
    compute_reliability,
)


def create_trials(image_count, repeat_count, noise_sd=1.0):
    """Return (repeats, images, 3) responses whose signal has variance 1, and each trial's image."""
    rng = np.random.default_rng(0)
    noise = noise_sd * rng.normal(size=(repeat_count, image_count, 3))
    return rng.normal(size=(image_count, 3)) + noise, np.tile(np.arange(image_count), repeat_count)


def test_reliability_equals_odd_even_correlation_in_any_row_order():
    responses, images = create_trials(30, 5)
    responses[1::2, :4, 0] = np.nan
    odd_means = responses[::2].mean(axis=0)
    even_means = responses[1::2].mean(axis=0)
    expected = pearsonr(odd_means[:, 1:], even_means[:, 1:]).statistic
    order = np.random.default_rng(1).permutation(len(images))

    reliability = compute_reliability(responses.reshape(-1, 3)[order], images[order], order)

    assert_allclose(reliability[1:], expected)
    assert_allclose(reliability[0], pearsonr(odd_means[4:, 0], even_means[4:, 0]).statistic)


def test_drift_equals_partial_correlation_given_the_image():
    responses, images = create_trials(20, 6)
    numbers = np.random.default_rng(1).permutation(len(images))
    values = responses.reshape(-1, 3) + np.outer(numbers, [0.03, 0, -0.03])
    design = np.eye(20)[images]
    residuals = [array - design @ np.linalg.lstsq(design, array)[0] for array in (values, numbers)]

    drift = compute_drift(values, images, numbers)

    assert_allclose(drift, pearsonr(residuals[0], residuals[1][:, None]).statistic)
    assert drift[0] > 0.5 > abs(drift[1]) > -0.5 > drift[2]


def test_images_sorted_by_response_give_no_drift():
    images = np.repeat(np.arange(300), 4)
    values = images[:, None] + np.random.default_rng(0).normal(size=(1200, 3))
    assert_allclose(compute_drift(values, images, np.arange(1200)), 0, atol=0.1)


@pytest.mark.parametrize("noise_sd", [1, 2, 4])
def test_noise_ceiling_is_the_planted_signal_fraction(noise_sd):
    responses, images = create_trials(4000, 4, noise_sd)
    means, _, noise = summarise_trials(responses.reshape(-1, 3), images, 4000)
    assert_allclose(compute_noise_ceiling(means, noise), 1 / (1 + noise_sd**2 / 4), atol=0.04)


@pytest.mark.parametrize(("repeat_count", "scale"), [(1, 1), (4, 0)], ids=["single", "silent"])
def test_statistics_are_undefined_without_repeats_or_variance(repeat_count, scale):
    responses, images = create_trials(20, repeat_count)
    values = scale * responses.reshape(-1, 3)
    means, _, noise = summarise_trials(values, images, 20)
    numbers = np.arange(len(images))
    assert np.isnan(compute_reliability(values, images, numbers)).all()
    assert np.isnan(compute_drift(values, images, numbers)).all()
    assert np.isnan(compute_noise_ceiling(means, noise)).all()
