import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from cortexfit import FactorisedRegressor, InputError, RidgeRegressor
from cortexfit.readouts import block_features, masked_ridge, ridge
from cortexfit.readouts.scores import compute_r2

ESTIMATORS = [RidgeRegressor, FactorisedRegressor]


def create_features(image_count, channel_count=6, map_size=7, seed=0):
    shape = (image_count, map_size, map_size, channel_count)
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def plant_responses(features, fields, channel_weights, noise_sd=0.3):
    """Return unit-variance responses plus noise. `fields` has a row of (x, y, size) per neuron."""
    centres = (np.arange(features.shape[1]) + 0.5) / features.shape[1]
    x, y, size = np.array(fields, float).T[:, :, None, None]
    masks = np.exp(-((centres - x) ** 2 + (centres[:, None] - y) ** 2) / (2 * size**2))
    signal = np.einsum("iyxc,nyx,nc->in", features, masks, channel_weights, optimize=True)
    noise = np.random.default_rng(1).normal(size=signal.shape)
    return signal / signal.std(axis=0) + noise_sd * noise


def create_data(image_count=120, neuron_count=3, map_size=3):
    features = create_features(image_count, map_size=map_size)
    weights = np.random.default_rng(2).normal(size=(neuron_count, 6))
    return features, plant_responses(features, [(0.4, 0.6, 0.2)] * neuron_count, weights)


@pytest.mark.parametrize("estimator_class", ESTIMATORS)
def test_cloned_estimator_cross_validates_in_pipeline(estimator_class):
    features, responses = create_data(200)
    pipeline = clone(make_pipeline(FunctionTransformer(np.negative), estimator_class()))
    scores = cross_val_score(pipeline, xr.DataArray(features), responses, cv=3)
    assert scores.min() > 0.7


def test_parameter_search_accepts_numpy_values():
    search = GridSearchCV(FactorisedRegressor(steps=5), {"width": np.array([4, 8])}, cv=2)
    search.fit(*create_data(40))
    assert (
        search.best_estimator_.readout_.cores[0].entry.out_channels == search.best_params_["width"]
    )
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_ridge_on_matrix_and_vector_matches_scikit_learn():
    features, responses = create_data()
    matrix = StandardScaler().fit_transform(features.reshape(len(features), -1))
    predicted = RidgeRegressor().fit(matrix, responses[:, 0]).predict(matrix[:5])
    reference = RidgeCV(ridge.PENALTIES * matrix.shape[1]).fit(matrix, responses[:, 0])
    assert_allclose(predicted, reference.predict(matrix[:5]), atol=1e-3, strict=False)
    assert predicted.shape == (5,)


def test_ridge_in_dual_form_predicts_as_in_primal_form(monkeypatch):
    monkeypatch.setattr(ridge, "NEURONS_PER_BATCH", 64)
    features, responses = create_data(20, neuron_count=200)
    responses[:8, 100:] = np.nan
    test_features = create_features(5, map_size=3, seed=3)

    dual = RidgeRegressor().fit(features, responses)
    primal = RidgeRegressor().fit(features, responses[:, 95:105])

    assert dual.readout_.weight.shape == (200, 20)
    assert primal.readout_.weight.shape == (10, 54)
    assert_allclose(
        dual.predict(test_features)[:, 95:105], primal.predict(test_features), atol=2e-3
    )


def test_generalised_cross_validation_scores_as_leave_one_out(monkeypatch):
    features, responses = create_data(300, neuron_count=30)
    training = (features[:100], responses[:100])
    exact_score = RidgeRegressor().fit(*training).score(features[100:], responses[100:])
    monkeypatch.setattr(ridge, "MAX_EXACT_NEURONS", 1)
    score = RidgeRegressor().fit(*training).score(features[100:], responses[100:])
    assert score == pytest.approx(exact_score, abs=0.005)


def test_factorised_predictions_do_not_depend_on_batches(monkeypatch):
    # The neurons of a batch choose their penalty scale together.
    monkeypatch.setattr(masked_ridge, "PENALTY_SCALES", {1: 1})
    features, responses = create_data(60, neuron_count=5)
    expected = FactorisedRegressor(refine=False).fit(features, responses).predict(features)
    monkeypatch.setattr(block_features, "MAX_BATCH_NEURONS", 2)
    actual = FactorisedRegressor(refine=False).fit(features, responses).predict(features)
    assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("map_size", [7, 14])
def test_planted_receptive_fields_are_recovered_within_5_percent(map_size):
    rng = np.random.default_rng(0)
    fields = np.column_stack([rng.uniform(0.1, 0.9, (12, 2)), rng.uniform(0.07, 0.25, 12)])
    features = create_features(300, map_size=map_size)
    responses = plant_responses(features, fields, rng.normal(size=(12, 6)), noise_sd=0.5)
    responses = np.column_stack([responses, np.zeros(300)])

    recovered = np.column_stack(FactorisedRegressor().fit(features, responses).receptive_fields_)

    assert_allclose(recovered[:-1], fields, atol=0.05)
    assert np.isnan(recovered[-1]).all()


def test_refinement_improves_rectified_neurons_and_those_on_the_edge():
    features = create_features(500)
    weights = np.random.default_rng(0).normal(size=(2, 6))
    responses = plant_responses(features, [(0.5, 0.5, 0.15), (0.07, 0.93, 0.06)], weights, 0.1)
    responses[:, 0] = np.maximum(responses[:, 0], 0)
    scores = []
    for refine in (False, True):
        model = FactorisedRegressor(refine=refine).fit(features[:250], responses[:250])
        scores.append(compute_r2(model.predict(features[250:]), responses[250:]))
    assert (scores[1] > scores[0] + 0.1).all()


@pytest.mark.parametrize("estimator_class", ESTIMATORS)
def test_layer_selection_drops_irrelevant_layers(estimator_class):
    features = create_features(300, channel_count=90, map_size=3)
    weights = np.zeros((10, 90))
    weights[:, 40:50] = np.random.default_rng(0).normal(size=(10, 10))
    responses = plant_responses(features, [(0.5, 0.5, 0.2)] * 10, weights)
    training = (features[:100], responses[:100])
    test = (features[100:], responses[100:])

    selecting = estimator_class(layer_channels=[40, 10, 40]).fit(*training)

    assert selecting.layer_weights_.tolist() == [0, 1, 0]
    partly_fixed = estimator_class(
        layer_channels=[40, 10, 40], layer_weights=[0.25, np.nan, np.nan]
    )
    assert_allclose(partly_fixed.fit(*training).layer_weights_, [0.25, 0.75, 0])
    assert selecting.score(*test) > estimator_class().fit(*training).score(*test) + 0.1


@pytest.mark.parametrize("estimator_class", ESTIMATORS)
def test_random_responses_score_zero_with_layer_selection(estimator_class):
    features = create_features(400, channel_count=30, map_size=3)
    responses = np.random.default_rng(0).normal(size=(400, 40))
    model = estimator_class(layer_channels=[10, 10, 10]).fit(features[:100], responses[:100])
    assert abs(compute_r2(model.predict(features[100:]), responses[100:]).mean()) < 0.005


def test_prior_and_other_session_improve_neurons_with_few_images():
    rng = np.random.default_rng(0)
    features = create_features(600, channel_count=80, map_size=2)
    weights = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 80))
    responses = plant_responses(features, [(0.5, 0.5, 0.4)] * 50, weights)
    two_sessions = responses[:340].copy()
    two_sessions[40:, :10] = np.nan
    two_sessions[:40, 10:] = np.nan
    prior = FactorisedRegressor().fit(features[40:340], responses[40:340, 10:]).channel_weights_

    models = [
        FactorisedRegressor().fit(features[:40], responses[:40, :10]),
        FactorisedRegressor().fit(features[:40], responses[:40, :10], prior_weights=prior),
        FactorisedRegressor().fit(features[:340], two_sessions),
    ]

    alone, with_prior, with_session = (
        compute_r2(model.predict(features[340:])[:, :10], responses[340:, :10]).mean()
        for model in models
    )
    assert min(with_prior, with_session) > alone + 0.2


@pytest.mark.parametrize("estimator_class", ESTIMATORS)
def test_constant_features_and_responses_give_finite_predictions(estimator_class):
    features = np.ones((12, 2, 2, 4))
    responses = np.column_stack([np.full(12, 3.0), np.full(12, np.nan)])
    predicted = estimator_class(layer_channels=[2, 2]).fit(features, responses).predict(features)
    assert_allclose(predicted, np.tile([3, 0], (12, 1)), atol=1e-5)


@pytest.mark.parametrize(
    ("features", "responses", "parameters", "message"),
    [
        (np.zeros((9, 4, 4)), np.zeros(9), {}, r"shape \(9, 4, 4\)"),
        (np.full((9, 4), np.nan), np.zeros(9), {}, "NaN"),
        (np.zeros((9, 4)), np.zeros((2, 9)), {}, "X has 9 images"),
        (np.zeros((9, 4)), np.full(9, np.inf), {}, "infinite"),
        (np.zeros((9, 4)), np.zeros(9), {"layer_channels": [2, 3]}, "X has 4 channels"),
        (np.zeros((9, 4)), np.zeros(9), {"width": -1}, "'width'"),
        (np.zeros((9, 4)), np.zeros(9), {"members": 2, "core": False}, "`core: true`"),
    ],
)
def test_invalid_input_is_rejected(features, responses, parameters, message):
    with pytest.raises(InputError, match=message):
        FactorisedRegressor(**parameters).fit(features, responses)


def test_predict_requires_fit_and_equal_feature_shape():
    features, responses = create_data(20)
    with pytest.raises(NotFittedError):
        RidgeRegressor().predict(features)
    with pytest.raises(InputError, match=r"fitted on \(3, 3, 6\)"):
        RidgeRegressor().fit(features, responses).predict(features[..., :2])
