"""Checkpoints whose keys differ from the network's: wrapped, incomplete or of another network."""

import argparse
import json

import pytest
import safetensors.torch
import timm
import torch
import torchvision

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.networks.layers import (
    capture_activations,
    get_layer_shapes,
    list_block_layers,
    require_layers,
)
from cortexfit.networks.loading import fetch_network, load_network
from cortexfit.networks.state_loading import load_checkpoint_state

RESNET = "test_resnet"
VIT = "test_vit"
IMAGE_SIZE = 32


def create_state(name=RESNET, **options):
    """Return weights that differ from every initial value of the timm model `name`."""
    state = timm.create_model(name, **options).state_dict()
    return {
        key: tensor + 0.1 * torch.rand_like(tensor) if tensor.is_floating_point() else tensor
        for key, tensor in state.items()
    }


def add_prefix(prefix, state):
    return {prefix + key: tensor for key, tensor in state.items()}


def remove_keys(state, prefix):
    return {key: tensor for key, tensor in state.items() if not key.startswith(prefix)}


def load_checkpoint(directory, content, name=RESNET):
    torch.save(content, directory / "checkpoint.pth")
    settings = {"network": name, "checkpoint": directory / "checkpoint.pth"}
    config = parse_config(NetworkConfig, settings)
    fetch_network(config, directory)
    return load_network(config, directory)


WRAPPERS = {
    "timm trainer": lambda state: {"state_dict": state, "args": argparse.Namespace(lr=0.1)},
    "architecture name": lambda state: {"model": RESNET, "net": state},
    "compiled": lambda state: add_prefix("_orig_mod.", state),
    "compiled parallel": lambda state: add_prefix("module._orig_mod.", state),
    "compiled stage": lambda state: {
        key.replace("layer2.", "layer2._orig_mod."): tensor for key, tensor in state.items()
    },
    "lightning": lambda state: {"state_dict": add_prefix("model.", state), "epoch": 3},
    "moco": lambda state: {
        "state_dict": add_prefix("module.encoder_k.", create_state())
        | add_prefix("module.encoder_q.", state)
        | {"module.queue": torch.zeros(4, 4)}
    },
    "dino": lambda state: {
        "student": add_prefix("module.backbone.", create_state()),
        "teacher": add_prefix("backbone.", state) | {"head.mlp.0.weight": torch.zeros(4, 4)},
    },
    "projection head": lambda state: state | {"projector.0.weight": torch.zeros(4, 4)},
    "no batch counts": lambda state: {
        key: tensor for key, tensor in state.items() if "num_batches_tracked" not in key
    },
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_training_checkpoint_loads_every_tensor(tmp_path, wrapper):
    state = create_state()
    network = load_checkpoint(tmp_path, WRAPPERS[wrapper](state))
    torch.testing.assert_close(dict(network.module.state_dict()), state, rtol=0, atol=0)


def test_checkpoint_with_two_equally_matching_encoders_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"several sets of weights.*'left\.', 'right\.'\. Save"):
        load_checkpoint(tmp_path, {"left": create_state(), "right": create_state()})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (RESNET, {"layers": (1, 1, 2, 1)}, r"layer3\.1\.conv1\.weight is not in the network"),
        (RESNET, {"layers": (1, 1, 2, 1), "num_classes": 0}, r"layer3\.1\.conv1\.weight"),
        (RESNET, {"channels": (32, 48, 64, 96)}, r"layer3\.0\.conv1\.weight has shape"),
        (VIT, {"depth": 7}, r"blocks\.6\.\S+ is not in the network"),
        (VIT, {"pre_norm": True}, r"norm_pre\.weight is not in the network"),
        (VIT, {"reg_tokens": 1}, "reg_token is not in the network"),
    ],
)
def test_checkpoint_of_larger_variant_is_rejected(tmp_path, name, options, message):
    with pytest.raises(InputError, match=f"does not match this network: .*{message}"):
        load_checkpoint(tmp_path, create_state(name, **options), name)


@pytest.mark.parametrize(
    "head",
    [
        {},
        {"fc.weight": torch.ones(10, 96), "fc.bias": torch.ones(10)},
        {"fc.0.weight": torch.ones(96, 96), "fc.2.weight": torch.ones(8, 96)},
    ],
    ids=["none", "other class count", "multilayer"],
)
def test_checkpoint_with_other_head_provides_every_layer_except_head(tmp_path, head):
    state = create_state()
    network = load_checkpoint(tmp_path, remove_keys(state, "fc.") | head)
    shapes = get_layer_shapes(network, IMAGE_SIZE)
    reference = timm.create_model(RESNET).eval()
    reference.load_state_dict(state)
    images = torch.randn(2, 3, IMAGE_SIZE, IMAGE_SIZE)

    activations = capture_activations(network.module, ["layer4"], images)

    expected = reference.forward_features(images).permute(0, 2, 3, 1)
    torch.testing.assert_close(activations["layer4"], expected)
    description = json.loads((tmp_path / "network.json").read_text())
    assert description["missing_tensors"] == ["fc.weight", "fc.bias"]
    assert list_block_layers(network.module, shapes)[-2:] == ["layer4.0", "global_pool"]
    for layer in ("fc", "fc:softmax"):
        with pytest.raises(InputError, match=r"depends on weights.*fc\.weight.*'global_pool'"):
            require_layers(network, ["layer4", layer], shapes, IMAGE_SIZE)


@pytest.mark.parametrize(
    ("name", "missing_key", "last_complete_layer", "incomplete_layers"),
    [
        (RESNET, "layer2.0.bn1.running_var", "layer2.0.conv1", ["layer2.0.act1", "layer4", "fc"]),
        (RESNET, "layer2.0.downsample.1.weight", "layer2.0.bn2", ["layer2.0", "layer3"]),
        (VIT, "blocks.1.attn.qkv.bias", "blocks.1.norm1", ["blocks.1", "blocks.2:cls", "head"]),
        (VIT, "cls_token", "patch_embed", ["blocks.0", "blocks.0:cls"]),
    ],
)
def test_layers_downstream_of_missing_tensor_are_rejected(
    tmp_path, name, missing_key, last_complete_layer, incomplete_layers
):
    network = load_checkpoint(tmp_path, remove_keys(create_state(name), missing_key), name)
    shapes = get_layer_shapes(network, IMAGE_SIZE)
    assert last_complete_layer in shapes
    for layer in incomplete_layers:
        with pytest.raises(InputError, match=f"depends on weights.*{missing_key}"):
            require_layers(network, [layer], shapes, IMAGE_SIZE)


def test_missing_attention_weights_propagate_through_fused_attention(tmp_path):
    name = "pvt_v2_b0"  # its queries have their own projection, so the values stay finite
    state = remove_keys(create_state(name), "stages.0.blocks.0.attn.q.")
    shapes = get_layer_shapes(load_checkpoint(tmp_path, state, name), 64)
    assert "stages.0.blocks.0.attn.kv" in shapes
    assert "stages.0.blocks.0.attn.proj" not in shapes


def test_checkpoint_without_first_layer_is_rejected(tmp_path):
    network = load_checkpoint(tmp_path, remove_keys(create_state(), "conv1.0."))
    with pytest.raises(InputError, match=r"lacks conv1\.0\.weight, on which every layer depends"):
        get_layer_shapes(network, IMAGE_SIZE)


def test_stored_weights_have_no_random_values_for_missing_tensors(tmp_path):
    load_checkpoint(tmp_path, remove_keys(create_state(), "fc."))
    assert safetensors.torch.load_file(tmp_path / "weights.safetensors")["fc.weight"].isnan().all()


def test_torchvision_transformer_loads_published_mlp_keys():
    module = torchvision.models.VisionTransformer(32, 16, 1, 1, 8, 16)
    state = {key: tensor + 1 for key, tensor in module.state_dict().items()}
    published_state = {
        key.replace("mlp.0.", "mlp.linear_1.").replace("mlp.3.", "mlp.linear_2."): tensor
        for key, tensor in state.items()
    }
    assert load_checkpoint_state(module, published_state, "published.pth") == []
    torch.testing.assert_close(dict(module.state_dict()), state)
