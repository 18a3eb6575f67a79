"""The selector `optimal`, on features in which the informative images are planted."""

from dataclasses import replace

import numpy as np
import pytest

from cortexfit import FactorisedRegressor, Readout
from cortexfit.readouts.receptive_fields import ReceptiveFields
from cortexfit.selection.optimal import select_optimal
from helpers.selection import create_context

TOP_RIGHT = np.s_[:2, 5:]
BOTTOM_LEFT = np.s_[5:, :2]
CENTRE = np.s_[2:5, 2:5]
GROUP_SIZE = 20


def create_features(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 7, 7, 6)).astype(np.float32)


def create_planted_context(**changes):
    """The first three groups of candidates have strong features in one region each."""
    candidates = create_features(10 * GROUP_SIZE)
    for group, region in enumerate((TOP_RIGHT, BOTTOM_LEFT, CENTRE)):
        candidates[group * GROUP_SIZE : (group + 1) * GROUP_SIZE, *region] *= 8
    return replace(create_context(candidates, candidates[:0]), **{"model": Readout(), **changes})


def create_field(x, y):
    return ReceptiveFields(np.array([x]), np.array([y]), np.array([0.1]))


@pytest.mark.parametrize(
    ("field", "expected_group"),
    [(create_field(0.9, 0.1), 0), (create_field(0.1, 0.9), 1), (None, 2)],
)
def test_first_session_has_images_that_vary_within_declared_field(field, expected_group):
    indices = select_optimal(create_planted_context(receptive_field=field), 6)
    assert set(indices // GROUP_SIZE) == {expected_group}


def test_fitted_fields_override_declared_field():
    features = create_features(200, seed=1)
    responses = features[:, *BOTTOM_LEFT].mean(axis=(1, 2))
    model = FactorisedRegressor().fit(features, responses).readout_
    context = create_planted_context(model=model, receptive_field=create_field(0.9, 0.1))
    assert set(select_optimal(context, 6) // GROUP_SIZE) == {1}


@pytest.mark.parametrize("presented_channel", [0, 1])
def test_selection_avoids_channel_that_presented_images_explored(presented_channel):
    amplitudes = np.random.default_rng(0).normal(size=40)
    # Even candidates vary in channel 0, and odd ones in channel 1.
    values = amplitudes[:, None] * np.tile(np.eye(2), (20, 1))
    candidates = np.tile(np.float32(values)[:, None, None], (1, 3, 3, 1))
    presented = np.repeat(candidates[presented_channel::2], 20, axis=0)
    indices = select_optimal(create_context(candidates, presented), 3)
    assert set(indices % 2) == {1 - presented_channel}


def test_constant_features_give_distinct_images():
    candidates = np.ones((10, 3, 3, 2), np.float32)
    assert len(set(select_optimal(create_context(candidates, candidates[:0]), 4))) == 4
