import pytest
from numpy.testing import assert_allclose

from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.features.alignment import measure_map_offsets
from cortexfit.networks.loading import build_network
from helpers.configs import TINY_NETWORK


@pytest.mark.parametrize(
    ("name", "layer", "pixel_offset"),
    # Output i of padded convolutions with a total stride s is centred on pixel s * i.
    [("pixels", "patches", 0), (TINY_NETWORK, "second", -1.5), (TINY_NETWORK, "third", -3.5)],
    ids=["unpadded", "stride 4", "stride 8"],
)
def test_offset_matches_geometry_of_convolutions(name, layer, pixel_offset):
    network = build_network(parse_config(NetworkConfig, name))
    offsets = measure_map_offsets(network, [layer], 64, pool=None, grid=8)
    assert_allclose(offsets, [[pixel_offset / 64] * 2], atol=0.015)
