from copy import deepcopy

import numpy as np
import torch
from numpy.testing import assert_allclose

from cortexfit.device import DeviceConfig
from cortexfit.readouts.ensemble import PaperEnsemble

CPU = DeviceConfig()


def test_vectorised_training_matches_sequential_training():
    torch.manual_seed(0)
    sequential = PaperEnsemble((3, 3, 5), neurons=2, members=3, width=8)
    vectorised = deepcopy(sequential)
    features = torch.randn(150, 3, 3, 5)
    responses = torch.randn(150, 2)

    sequential.partial_fit(features, responses, 0.01, np.random.default_rng(0), CPU)
    vectorised.partial_fit_vectorised(features, responses, 0.01, np.random.default_rng(0), CPU)

    expected = sequential.eval().predict_members(features).detach()
    actual = vectorised.eval().predict_members(features).detach()
    assert_allclose(actual, expected, atol=2e-3)
    assert not np.allclose(actual[0], actual[1], atol=2e-2), "members must differ"
