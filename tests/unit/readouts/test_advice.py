"""Advice from one known learning curve: r2 = 0.8 / (1 + 100 / n)."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cortexfit.readouts.advice import ResidualVariances, iterate_advice
from cortexfit.readouts.forecast import CurveEnsemble

CURVES = CurveEnsemble(100, 0.4, *np.repeat([[0.4], [1], [0.5], [1]], 200, axis=1))


def compute_advice(variances, question, target_r2=0.6):
    table = pd.DataFrame(iterate_advice(CURVES, 100, variances, 400, target_r2))
    return table[table.question == question].set_index("repeats")


def test_budget_and_target_match_closed_form():
    # The variances of an image's mean are 2, 1.5 and 1.25 with 1, 2 and 4 repeats.
    variances = ResidualVariances(recorded_repeats=2, unexplained_signal=1, trial_noise=1)
    relative_precisions = np.array([0.75, 1, 1.2])

    budget = compute_advice(variances, "budget")
    target = compute_advice(variances, "target")

    assert budget.new_images.to_dict() == {1: 400, 2: 200, 4: 100}
    assert_allclose(budget.r2, 0.8 / (1 + 100 / (100 + budget.new_images * relative_precisions)))
    assert_allclose(target.trials, target.index * 200 / relative_precisions, atol=4)


def test_repeats_equal_new_images_when_only_noise_is_unexplained():
    budget = compute_advice(ResidualVariances(1, unexplained_signal=0, trial_noise=3), "budget")
    assert_allclose(budget.r2, 0.8 / 1.2)


@pytest.mark.parametrize(("target_r2", "expected_trials"), [(0.3, 0), (0.85, np.inf)])
def test_reached_target_is_free_and_target_above_limit_is_infinite(target_r2, expected_trials):
    target = compute_advice(ResidualVariances(1, np.nan, np.nan), "target", target_r2)
    assert target.trials.to_dict() == {1: expected_trials}
