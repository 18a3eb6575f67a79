"""The `features` section."""

import pytest

from cortexfit.config.loader import load_config
from cortexfit.config.stimuli import NORMAL
from cortexfit.errors import InputError


def load_feature_set(**overrides):
    feature_set = {"images": "photos", "network": "alexnet", "layer": "features.2"} | overrides
    config = load_config(
        {"images": {"photos": {"demo_crops": 1}}, "features": {"mid": feature_set}}
    )
    return config.features["mid"]


def test_defaults_are_network_input_size_and_no_pooling():
    feature_set = load_feature_set()
    assert (feature_set.image_size, feature_set.pool, feature_set.grid) == (None, None, None)
    assert feature_set.resize == "stretch"
    assert feature_set.transform == NORMAL


@pytest.mark.parametrize("key", ["pool", "grid"])
def test_pool_or_grid_is_accepted(key):
    assert getattr(load_feature_set(**{key: 2}), key) == 2


def test_pool_with_grid_is_rejected():
    with pytest.raises(InputError, match=r"features\.mid: `pool` \(2\) and `grid` \(4\)"):
        load_feature_set(pool=2, grid=4)


def test_unknown_image_set_is_rejected():
    with pytest.raises(InputError, match=r"features\.mid\.images: no image set 'fotos'.*'photos'"):
        load_feature_set(images="fotos")
