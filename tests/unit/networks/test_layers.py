import pytest
import timm
import torch
import torchvision
from numpy.testing import assert_allclose
from torch import nn

from cortexfit.networks.layers import (
    capture_activations,
    get_layer_shapes,
    list_block_layers,
    parse_layer_name,
)
from cortexfit.networks.loading import LoadedNetwork
from helpers.configs import TINY_NETWORK
from helpers.networks import build_untrained_network, create_image_batch, normalise_images

IMAGES = create_image_batch()


class PixelTokenNetwork(nn.Module):
    """Outputs a class token and one token per pixel, along `token_axis` (0 as in CLIP, or 1)."""

    def __init__(self, token_axis):
        super().__init__()
        self.token_axis = token_axis
        self.block = nn.Identity()

    def forward(self, images):
        pixels = images.flatten(2)
        tokens = torch.cat([pixels.mean(2, keepdim=True), pixels], dim=2).transpose(1, 2)
        return self.block(tokens.movedim(1, self.token_axis))


def test_in_place_relu_does_not_modify_captured_activations():
    network = build_untrained_network(TINY_NETWORK)
    inputs = normalise_images(IMAGES, network)
    activations = capture_activations(network.module, ["first.1", "first.2"], inputs)
    assert activations["first.1"].min() < 0
    assert torch.equal(activations["first.1"].relu(), activations["first.2"])


def test_forward_pass_stops_after_last_requested_layer():
    network = build_untrained_network(TINY_NETWORK)
    calls = []
    network.module.second.register_forward_hook(lambda *arguments: calls.append(arguments))
    capture_activations(network.module, ["first.1", "first.2"], normalise_images(IMAGES, network))
    assert not calls


def test_each_call_of_shared_module_is_captured():
    conv = nn.Conv2d(3, 3, 1)
    inputs = torch.randn(2, 3, 4, 4)
    layers = ["0-t0", "0-t1", "0-t2"]
    activations = capture_activations(nn.Sequential(conv, conv, conv), layers, inputs)
    expected = inputs
    for layer in layers:
        expected = conv(expected)
        assert torch.equal(activations[layer], expected.permute(0, 2, 3, 1))


def test_class_token_is_separated_from_patch_tokens():
    network = build_untrained_network("vit_tiny_patch16_224")
    inputs = normalise_images(IMAGES, network)
    activations = capture_activations(network.module, ["blocks.2", "blocks.2:cls"], inputs)
    [(patches, prefix_tokens)] = network.module.forward_intermediates(
        inputs, [2], return_prefix_tokens=True, intermediates_only=True
    )
    assert torch.equal(activations["blocks.2"], patches.permute(0, 2, 3, 1))
    assert torch.equal(activations["blocks.2:cls"][:, 0], prefix_tokens)


@pytest.mark.parametrize("image_size", [16, 32, 48, 64])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("deit_tiny_distilled_patch16_224", {}),
        ("vit_small_patch14_reg4_dinov2", {"patch_size": 16}),
        ("vit_medium_patch16_reg4_gap_256", {}),
    ],
)
def test_maps_exclude_register_and_distillation_tokens(name, options, image_size):
    module = timm.create_model(name, img_size=image_size, depth=1, **options).eval()
    inputs = torch.randn(3, 3, image_size, image_size)
    [(patches, prefix_tokens)] = module.forward_intermediates(
        inputs, return_prefix_tokens=True, intermediates_only=True
    )

    shapes = get_layer_shapes(LoadedNetwork(name, module, (), (), image_size))
    layers = [layer for layer in shapes if parse_layer_name(layer).module_name == "blocks.0"]
    activations = capture_activations(module, layers, inputs)

    assert shapes["patch_embed"] == shapes["blocks.0"]
    assert torch.equal(activations.pop("blocks.0"), patches.permute(0, 2, 3, 1))
    if module.has_class_token:
        assert torch.equal(activations.pop("blocks.0:cls")[:, 0, 0], prefix_tokens[:, 0])
    assert not activations


@pytest.mark.parametrize("token_axis", [0, 1])
@pytest.mark.parametrize("image_count", [1, 4, 5, 6])  # there are 5 tokens
def test_token_axis_is_distinguished_from_batch_axis(token_axis, image_count):
    images = torch.randn(image_count, 3, 2, 2)
    activations = capture_activations(PixelTokenNetwork(token_axis), ["block", "block:cls"], images)
    assert torch.equal(activations["block"], images.permute(0, 2, 3, 1))
    assert_allclose(activations["block:cls"][:, 0, 0], images.mean((2, 3)), atol=1e-6)


@pytest.mark.parametrize("image_size", [32, 64])  # at 64, the maps are 16 x 16 x 16
def test_channels_last_output_is_not_permuted(image_size):
    inputs = torch.randn(2, 3, image_size, image_size)
    swin = torchvision.models.SwinTransformer([4, 4], 16, [2], [2], [4, 4]).eval()
    activations = capture_activations(swin, ["features.1.1"], inputs)
    assert torch.equal(activations["features.1.1"], swin.features(inputs))


@pytest.mark.parametrize("image_size", [32, 64])  # at 64, the maps are 16 x 16 x 16
def test_channels_first_output_is_permuted(image_size):
    inputs = torch.randn(2, 3, image_size, image_size)
    convnext = timm.create_model("convnext_atto", dims=(16,) * 4).eval()
    stem_output = convnext.stem(inputs)
    block_output = convnext.stages[0].blocks[0](stem_output)
    activations = capture_activations(convnext, ["stem.1", "stages.0.blocks.0"], inputs)
    assert torch.equal(activations["stem.1"], stem_output.permute(0, 2, 3, 1))
    assert torch.equal(activations["stages.0.blocks.0"], block_output.permute(0, 2, 3, 1))


def test_block_layers_include_each_step_of_recurrent_areas():
    with torch.device("meta"):
        network = build_untrained_network("cornet_s")
        layers = list_block_layers(network.module, get_layer_shapes(network, 64))
    assert layers[:3] == ["V1.output", "V2.output-t0", "V2.output-t1"]
