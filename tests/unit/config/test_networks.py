"""Every accepted key of a network, a simulated population or a noise model has an effect."""

import pytest

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.networks import FeatureConfig, NetworkConfig
from cortexfit.config.neurons import FittedNeurons, Noise, SurrogateNeurons

LAYER = {"network": "resnet18", "layer": "layer2"}
URL = "https://example.invalid/weights.pth"


@pytest.mark.parametrize(
    ("keys", "expected_pooling"),
    [
        ({}, (2, 7)),
        ({"Pool": None}, (2, 7)),
        ({"pool": 3}, (3, 7)),
        ({"grid": 4}, (None, 4)),
        ({"GRID": 7}, (None, 7)),
    ],
)
def test_neurons_grid_replaces_default_pool(keys, expected_pooling):
    neurons = parse_config(SurrogateNeurons, LAYER | keys)
    assert (neurons.pool, neurons.grid) == expected_pooling
    assert SurrogateNeurons.model_validate_json(neurons.model_dump_json()) == neurons


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (FeatureConfig, LAYER | {"pool": 2, "grid": 4}, r"`pool` \(2\) and `grid` \(4\)"),
        (SurrogateNeurons, LAYER | {"pool": 2, "grid": 7}, r"`pool` \(2\) and `grid` \(7\)"),
        (NetworkConfig, {"network": "a", "checkpoint": ".", "url": URL}, "`checkpoint` and `url`"),
        (NetworkConfig, {"network": "a", "url": URL, "pretrained": False}, "false` and `url`"),
        (NetworkConfig, {"network": "a", "checkpoint": ".", "pretrained": False}, "`checkpoint`"),
        (FittedNeurons, {"model": ".", "readout": "ridge"}, "`readout` applies only to `fit`"),
        (Noise, {"kind": "poisson", "sd": 2}, "`sd` does not apply to `kind: poisson`"),
        (Noise, {"rate": 2}, "`rate` does not apply to `kind: gaussian`"),
    ],
)
def test_key_without_effect_is_rejected(model, settings, message):
    with pytest.raises(InputError, match=message):
        parse_config(model, settings)


def test_saved_backbone_with_pool_and_grid_is_accepted():
    assert FeatureConfig.model_validate(LAYER | {"pool": 2, "grid": 4}).pool == 2
