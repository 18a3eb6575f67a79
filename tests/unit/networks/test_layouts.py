"""Extracted maps have the spatial layout that the network's own code gives them."""

import json

import pytest
import torch
from timm.models.hiera import Hiera

from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.device import DeviceConfig
from cortexfit.features.extraction import FeatureExtractor
from cortexfit.networks.loading import LoadedNetwork, fetch_network, load_network
from helpers.networks import build_untrained_network

HIERA_SIZE = 64


def build_hiera():
    return Hiera(img_size=HIERA_SIZE, embed_dim=8, stages=(1, 2, 1, 1)).eval()


def extract_maps(module, layers, images):
    """Return the (n, channel, y, x) maps of `layers`, without normalising `images`."""
    image_size = images.shape[2]
    network = LoadedNetwork("network", module, (0.0,) * 3, (1.0,) * 3, image_size)
    activations = FeatureExtractor(network, layers, image_size, DeviceConfig())(images)
    return [activations[layer].permute(0, 3, 1, 2) for layer in layers]


def assert_maps_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_hiera_blocks_match_timm_intermediates(is_wrapped):
    hiera = build_hiera()
    images = torch.rand(2, 3, HIERA_SIZE, HIERA_SIZE)
    expected = hiera.forward_intermediates(images, coarse=False, intermediates_only=True)
    prefix = "0." if is_wrapped else ""
    layers = [f"{prefix}blocks.{index}" for index in range(5)]
    module = torch.nn.Sequential(hiera) if is_wrapped else hiera
    assert_maps_close(extract_maps(module, layers, images), expected)


def test_hiera_submodules_have_layout_of_their_input():
    hiera = build_hiera()
    images = torch.rand(2, 3, HIERA_SIZE, HIERA_SIZE)
    first_block = hiera.forward_intermediates(images, intermediates_only=True)[0]
    normalised = hiera.blocks[1].norm1(first_block.movedim(1, 3)).movedim(3, 1)
    maps = extract_maps(hiera, ["patch_embed", "blocks.1.norm1"], images)
    assert_maps_close(maps, [hiera.patch_embed.proj(images), normalised])


@pytest.mark.parametrize(
    ("name", "image_size", "layer", "get_expected"),
    [
        ("pvt_v2_b0", 128, "patch_embed", lambda net, x: net.patch_embed(x).movedim(3, 1)),
        ("pvt_v2_b0", 128, "stages.0", lambda net, x: net.stages[0](net.patch_embed(x))),
        ("mambaout_femto", 192, "stem", lambda net, x: net.stem(x).movedim(3, 1)),
    ],
)
def test_channel_axis_is_found_when_all_axes_are_equal(name, image_size, layer, get_expected):
    module = build_untrained_network(name).module
    images = torch.rand(1, 3, image_size, image_size)
    expected = get_expected(module, images)
    assert len(set(expected.shape[1:])) == 1
    assert_maps_close(extract_maps(module, [layer], images), [expected])


def load_as_version_1(name, directory):
    """Load a network from a network.json that has only the keys of a version 1 saved model."""
    config = parse_config(NetworkConfig, {"network": name, "pretrained": False})
    fetch_network(config, directory)
    description = json.loads((directory / "network.json").read_text())
    keys = ("label", "sha256", "mean", "std", "input_size")
    (directory / "network.json").write_text(json.dumps({key: description[key] for key in keys}))
    return load_network(config, directory).module


def test_version_1_hiera_keeps_unrolled_token_order(tmp_path):
    hiera = load_as_version_1("hiera_tiny_224", tmp_path)
    images = torch.rand(1, 3, 224, 224)
    tokens = hiera.blocks[0](hiera.unroll(hiera.patch_embed(images) + hiera.pos_embed))
    expected = tokens.unflatten(1, (56, 56)).movedim(3, 1)
    assert_maps_close(extract_maps(hiera, ["blocks.0"], images), [expected])


def test_version_1_pvt_keeps_transposed_axes(tmp_path):
    pvt = load_as_version_1("pvt_v2_b0", tmp_path)
    images = torch.rand(1, 3, 128, 128)
    assert_maps_close(extract_maps(pvt, ["patch_embed"], images), [pvt.patch_embed(images)])
