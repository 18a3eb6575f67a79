import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cortexfit.selection.covering import select_coreset, select_lcmd
from helpers.selection import create_context, create_points


def select_by_brute_force(candidates, presented, count, within_largest_cluster):
    """Select farthest points, recomputing all distances at each step."""
    selected_indices = []
    for _ in range(count):
        centres = np.vstack([presented, candidates[selected_indices]])
        squared_distances = cdist(candidates, centres) ** 2
        clusters = squared_distances.argmin(axis=1)
        scores = squared_distances.min(axis=1)
        if within_largest_cluster:
            largest_cluster = np.bincount(clusters, scores).argmax()
            scores[clusters != largest_cluster] = 0
        selected_indices.append(scores.argmax())
    return selected_indices


@pytest.mark.parametrize(
    ("selector", "within_largest_cluster"), [(select_coreset, False), (select_lcmd, True)]
)
@given(seed=st.integers(0, 1000))
def test_selector_matches_brute_force(selector, within_largest_cluster, seed):
    candidates = create_points(seed, 30)
    presented = create_points(seed, 3)
    expected = select_by_brute_force(candidates, presented, 6, within_largest_cluster)
    assert selector(create_context(candidates, presented), 6).tolist() == expected
