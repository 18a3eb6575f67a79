import torch
from numpy.testing import assert_allclose

from cortexfit.readouts.projection import PROJECTED_DIMENSION, reduce_dimension


def test_reduce_dimension_preserves_inner_products():
    torch.manual_seed(0)
    vectors = torch.randn(6, 5000) + 1
    expected_squared_norm = 10_000
    projected = reduce_dimension(vectors)
    assert projected.shape == (6, PROJECTED_DIMENSION)
    tolerance = 4 * expected_squared_norm / PROJECTED_DIMENSION**0.5
    assert_allclose(projected @ projected.T, vectors @ vectors.T, atol=tolerance)
