"""The methods paragraph."""

import pytest

from cortexfit.config.loader import load_config
from cortexfit.report.methods import format_methods


@pytest.mark.parametrize(
    ("options", "expected_ending"),
    [
        ({}, "(the network's input size; transform: normal), without pooling."),
        (
            {"pool": 2, "image_size": 64},
            "(64-pixel images; transform: normal), average-pooled in 2 x 2 windows.",
        ),
        ({"grid": 4, "transform": "gaudy"}, "transform: gaudy), average-pooled to at most 4 x 4."),
    ],
)
def test_feature_set_is_described(options, expected_ending):
    feature_set = {"images": "photos", "network": "alexnet", "layer": "features.2"} | options
    config = load_config(
        {"images": {"photos": {"demo_crops": 1}}, "features": {"mid": feature_set}}
    )
    _, text = format_methods(config, {})
    assert "Feature set mid holds the activations of alexnet features.2 for photos" in text
    assert text.endswith(expected_ending)


def test_fit_is_described_with_its_resolved_split_scheme():
    config = load_config({"fits": {"v4": {"dataset": "cowley_v4", "folds": 3}}})
    assert "cross-validation over 3 folds" in format_methods(config, {"v4": "folds"})[1]
