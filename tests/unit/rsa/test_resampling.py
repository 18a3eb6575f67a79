import numpy as np
import pytest
from scipy.spatial.distance import squareform

from cortexfit.rsa.resampling import compute_resampled_correlations, find_ties_with_best


def test_resampled_correlation_matches_correlation_over_distinct_stimuli():
    model, target = np.random.default_rng(0).random((2, 1, 28), np.float32)
    sample = np.array([0, 0, 0, 2, 3, 3, 5, 7])
    first_stimuli, second_stimuli = sample[np.stack(np.triu_indices(8, 1))]
    is_distinct = first_stimuli != second_stimuli
    pairs = (first_stimuli[is_distinct], second_stimuli[is_distinct])
    expected = np.corrcoef(squareform(model[0])[pairs], squareform(target[0])[pairs])[0, 1]

    stimulus_counts = np.bincount(sample)[None].astype(np.float32)
    rho = compute_resampled_correlations(model, target, stimulus_counts)

    assert rho.item() == pytest.approx(expected, abs=1e-5)


def test_cells_within_noise_of_best_are_tied():
    scores = np.array([0.5, 0.49, 0.2])
    resampled_scores = scores[:, None] + np.random.default_rng(0).normal(0, 0.02, (3, 500))
    assert list(find_ties_with_best(scores, resampled_scores)) == [True, True, False]
