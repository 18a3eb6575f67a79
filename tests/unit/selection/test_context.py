import numpy as np
import pytest

from cortexfit import InputError
from cortexfit.selection import covering, designs, disagreement, drive
from helpers.selection import create_context, create_points

SELECTORS = [
    covering.select_coreset,
    covering.select_lcmd,
    designs.select_bait,
    designs.select_maxdet,
    disagreement.select_by_disagreement,
    drive.select_by_drive,
]


@pytest.fixture
def tied_context():
    """12 identical candidates from 6 source images."""
    candidates = np.ones((12, 4), np.float32)
    presented = np.ones((3, 4), np.float32)
    return create_context(candidates, presented, sources=np.arange(12) % 6)


@pytest.mark.parametrize("selector", SELECTORS)
def test_tied_scores_select_each_source_once(tied_context, selector):
    selected_indices = selector(tied_context, 6)
    assert sorted(tied_context.sources[selected_indices]) == list(range(6))


@pytest.mark.parametrize("selector", SELECTORS)
def test_exhausted_pool_raises_input_error(tied_context, selector):
    with pytest.raises(InputError, match="7 images are requested, but 6 unused"):
        selector(tied_context, 7)


@pytest.mark.parametrize("selector", [disagreement.select_by_disagreement, drive.select_by_drive])
def test_outliers_are_selected(selector):
    outlier_indices = [5, 50, 150]
    candidates = create_points(0, 200)
    candidates[outlier_indices] = 30 * np.eye(4)[:3]
    context = create_context(candidates, create_points(0, 3))
    assert sorted(selector(context, 3)) == outlier_indices
