import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cortexfit.readouts.learning_curves import compute_relative_trials, compute_sessions_to_match


@pytest.fixture
def rising_scores():
    """Three runs at sessions 1, 2 and 4."""
    run_offsets = np.array([[-0.01], [0], [0.01]])
    return pd.DataFrame([[0.2, 0.4, 0.6]] * 3, columns=[1, 2, 4]) + run_offsets


def create_logarithmic_scores(speed_up):
    sessions = np.array([1, 2, 4, 8])
    return pd.DataFrame([np.log(speed_up * sessions) + 1] * 2, columns=sessions)


def test_sessions_to_match_interpolates_estimate_and_bounds(rising_scores):
    estimate = compute_sessions_to_match(rising_scores, pd.Series([0.5] * 3))
    assert_allclose(estimate, [3, 3 - 0.2484, 3 + 0.2484], atol=1e-3)


def test_sessions_to_match_is_infinite_for_unreached_target(rising_scores):
    assert compute_sessions_to_match(rising_scores, pd.Series([0.9] * 3)).value == np.inf


def test_relative_trials_recovers_known_speed_up_in_both_directions():
    slow_scores = create_logarithmic_scores(speed_up=1)
    fast_scores = create_logarithmic_scores(speed_up=3)
    assert_allclose(compute_relative_trials(fast_scores, slow_scores).value, 1 / 3)
    assert_allclose(compute_relative_trials(slow_scores, fast_scores).value, 3)


@pytest.mark.parametrize("offset", [-1e-4, 1e-4])
def test_relative_trials_of_nearly_equal_non_monotonic_curves_is_one(offset):
    scores = pd.DataFrame([[0.2, 0.38, 0.41, 0.39, 0.4]] * 2, columns=range(1, 6))
    assert_allclose(compute_relative_trials(scores + offset, scores).value, 1, atol=0.01)
