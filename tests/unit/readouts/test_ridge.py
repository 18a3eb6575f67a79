import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV

from cortexfit.readouts import ridge


@given(seed=st.integers(0, 1000), image_count=st.integers(12, 40), feature_count=st.integers(2, 60))
def test_solve_ridge_matches_scikit_learn_leave_one_out(seed, image_count, feature_count):
    rng = np.random.default_rng(seed)
    features = rng.normal(3, 1, (image_count, feature_count))
    test_features = rng.normal(3, 1, (5, feature_count))
    signal = features @ rng.normal(size=(feature_count, 3))
    responses = signal + rng.normal(size=(image_count, 3)) * [0.1, 2, 20]

    dual_weights, bias = ridge.solve_ridge(features @ features.T, responses)

    alphas = ridge.PENALTIES * features.var(axis=0).sum()
    reference = RidgeCV(alphas, alpha_per_target=True).fit(features, responses)
    actual = test_features @ features.T @ dual_weights + bias
    assert_allclose(actual, reference.predict(test_features), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("exact_images", [3000, 20], ids=["eigendecomposition", "cholesky"])
def test_solve_ridge_handles_rank_deficient_kernel(monkeypatch, exact_images):
    monkeypatch.setattr(ridge, "MAX_EXACT_IMAGES", exact_images)
    rng = np.random.default_rng(0)
    features = np.tile(rng.normal(size=(20, 2)) @ rng.normal(size=(2, 30)), (3, 1))
    responses = features[:, :2] + rng.normal(size=(60, 2))
    kernel = features @ features.T
    penalties = ridge.PENALTIES[:1]

    dual_weights, bias = ridge.solve_ridge(kernel.astype(np.float32), responses, penalties)

    reference = Ridge(penalties[0] * features.var(axis=0).sum()).fit(features, responses)
    assert_allclose(kernel @ dual_weights + bias, reference.predict(features), atol=0.01)
