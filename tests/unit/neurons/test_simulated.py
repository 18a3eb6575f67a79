import numpy as np
import pytest
from numpy.testing import assert_allclose

from cortexfit.config.neurons import Noise
from cortexfit.neurons.simulated import (
    add_noise,
    add_recorded_noise,
    create_gabor_filter,
    select_variable_units,
)


def test_gabor_extrema_and_norm_match_reference_values():
    gabor = create_gabor_filter(112)
    statistics = [gabor.max(), gabor.min(), np.linalg.norm(gabor)]
    assert_allclose(statistics, [1.334, -1.201, 18.24], rtol=1e-3)


def test_gabor_is_centred():
    nonzero_columns = np.flatnonzero(create_gabor_filter(112).any(axis=0))
    assert nonzero_columns[[0, -1]].tolist() == [31, 79]


def test_selected_units_are_evenly_spaced_in_upper_half_of_variance_ranking():
    amplitudes = np.arange(20.0)[::-1]
    features = np.stack([amplitudes, -amplitudes])
    assert select_variable_units(features, 4).tolist() == [9, 6, 3, 0]


@pytest.mark.parametrize(
    ("kind", "expected_sd"), [("gaussian", 3 * 0.5 / 2), ("poisson", 3 * 2 / 20**0.5)]
)
def test_noise_is_unbiased_and_scales_with_repeats(kind, expected_sd):
    noise = Noise(kind=kind, sd=0.5, rate=5, repeats=4)
    responses = np.full((40_000, 1), 7.0)
    noisy_responses = add_noise(
        responses, mean=np.array([7]), sd=np.array([3]), noise=noise, rng=np.random.default_rng(0)
    )
    assert_allclose([noisy_responses.mean(), noisy_responses.std()], [7, expected_sd], rtol=0.02)


@pytest.mark.parametrize("repeats", [1, 4])
def test_recorded_noise_is_whole_spike_counts_with_fano_factor(repeats):
    rates = np.array([[6.0], [2.0]])
    z_scores = add_recorded_noise(np.ones((40_000, 1)), rates, repeats, np.random.default_rng(0))
    counts = repeats * (6 + 2 * z_scores)
    assert_allclose(counts, counts.round(), atol=1e-4)
    assert_allclose([counts.mean(), counts.var()], [8 * repeats, 1.3 * 8 * repeats], rtol=0.02)
