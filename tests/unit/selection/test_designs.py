import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from cortexfit.selection.context import GreedySelection
from cortexfit.selection.designs import select_greedy_design
from helpers.selection import create_points


@given(seed=st.integers(0, 1000), has_targets=st.booleans())
def test_greedy_design_matches_explicit_posterior_inversion(seed, has_targets):
    candidates = create_points(seed, 20)
    presented = create_points(seed, 3)
    expected = []

    def compute_cost(candidate_index):
        design = np.vstack([presented, candidates[[*expected, candidate_index]]]).astype(float)
        covariance = np.linalg.inv(np.eye(4) + design.T @ design)
        if has_targets:
            return np.trace(candidates @ covariance @ candidates.T)
        return np.linalg.det(covariance)

    for _ in range(5):
        expected.append(min(set(range(20)) - set(expected), key=compute_cost))

    points = torch.tensor(candidates)
    targets = points if has_targets else None
    selection = GreedySelection(np.arange(20), 5, "cpu")
    actual = select_greedy_design(points, torch.tensor(presented), targets, selection)
    assert actual.tolist() == expected
