import numpy as np
import pytest
import sklearn.linear_model
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from cortexfit import FactorisedRegressor, InputError
from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import set_torch_seed
from cortexfit.readouts.factorised import MIN_DENSE_IMAGES, Factorised
from cortexfit.readouts.ridge import Ridge
from cortexfit.readouts.scores import compute_r2
from cortexfit.readouts.trials import Trials

CPU = DeviceConfig()
FEATURE_SHAPE = (5, 5, 8)
NEURON_COUNT = 3


def create_localised_trials(seed):
    """Simulate rectified linear neurons that read the channels at one position."""
    features = np.random.default_rng(seed).normal(size=(200, *FEATURE_SHAPE)).astype(np.float32)
    weights = np.random.default_rng(99).normal(size=(FEATURE_SHAPE[2], NEURON_COUNT))
    return Trials(features, np.maximum(features[:, 1, 3] @ weights, 0))


def fit_and_score(model):
    model.fit(create_localised_trials(seed=0), CPU)
    test_trials = create_localised_trials(seed=1)
    return compute_r2(model.predict(test_trials.features, CPU), test_trials.responses).mean()


@pytest.mark.parametrize("options", [{}, {"loss": "poisson"}, {"members": 2}])
def test_factorised_outperforms_ridge_on_localised_neurons(options):
    with set_torch_seed(0):
        factorised_r2 = fit_and_score(Factorised(FEATURE_SHAPE, NEURON_COUNT, width=16, **options))
    ridge_r2 = fit_and_score(Ridge(FEATURE_SHAPE, NEURON_COUNT))
    assert factorised_r2 > ridge_r2 + 0.15


def test_predictions_do_not_depend_on_image_batch_size():
    trials = create_localised_trials(seed=0)
    model = FactorisedRegressor().fit(trials.features[:40], trials.responses[:40])
    features = trials.features[:MIN_DENSE_IMAGES]
    assert_allclose(model.predict(features)[:-1], model.predict(features[:-1]), atol=1e-5)


def test_poisson_loss_rejects_negative_responses():
    trials = create_localised_trials(seed=0)
    trials.responses[0, 0] = -2
    model = Factorised(FEATURE_SHAPE, NEURON_COUNT, width=4, loss="poisson")
    with pytest.raises(InputError, match="smallest response is -2"):
        model.fit(trials, CPU)


def test_noisy_responses_are_predicted_nearly_as_well_as_with_true_penalty():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1400, 1, 1, 200)).astype(np.float32)
    inputs = features[:, 0, 0]
    rates = inputs @ rng.normal(0, 200**-0.5, (200, 40))
    noise_variance = 12
    responses = rates[:400] + rng.normal(0, noise_variance**0.5, (400, 40))
    oracle = sklearn.linear_model.Ridge(200 * noise_variance).fit(inputs[:400], responses)
    expected = r2_score(rates[400:], oracle.predict(inputs[400:]))

    regressor = FactorisedRegressor(refine=False).fit(features[:400], responses)

    assert regressor.score(features[400:], rates[400:]) > expected - 0.03
