import re

import pytest
import safetensors.torch
import torch

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.networks.loading import fetch_network, load_network
from helpers.configs import TINY_NETWORK
from helpers.networks import build_untrained_network


def create_modified_state(name):
    """Return a state dict of the network `name` that differs from its initial weights."""
    state = build_untrained_network(name).module.state_dict()
    return {key: tensor + 1 for key, tensor in state.items()}


def fetch_and_load_module(directory, **settings):
    config = parse_config(NetworkConfig, settings)
    fetch_network(config, directory)
    return load_network(config, directory).module


def test_official_cornet_checkpoint_is_found_in_directory_and_loaded(tmp_path):
    state = {f"module.{key}": tensor for key, tensor in create_modified_state("cornet_z").items()}
    checkpoint_directory = tmp_path / "checkpoints"
    checkpoint_directory.mkdir()
    torch.save({"state_dict": state, "epoch": 43}, checkpoint_directory / "cornet_z-5c427c9c.pth")
    (checkpoint_directory / "cornet_s-1d3f7974.pth").touch()
    module = fetch_and_load_module(tmp_path, network="cornet_z", checkpoint=checkpoint_directory)
    assert torch.equal(module.V2.conv.weight, state["module.V2.conv.weight"])


def test_weights_are_downloaded_from_url(tmp_path, server):
    state = create_modified_state(TINY_NETWORK)
    torch.save(state, server.directory / "tiny.pth")
    module = fetch_and_load_module(tmp_path, network=TINY_NETWORK, url=f"{server.url}/tiny.pth")
    assert torch.equal(module.first[0].bias, state["first.0.bias"])


def test_pickled_module_is_rejected(tmp_path):
    checkpoint = tmp_path / "module.pt"
    torch.save(build_untrained_network(TINY_NETWORK).module, checkpoint)
    with pytest.raises(InputError, match="never loaded"):
        fetch_and_load_module(tmp_path, network=TINY_NETWORK, checkpoint=checkpoint)


def test_checkpoint_of_other_architecture_is_rejected(tmp_path):
    checkpoint = tmp_path / "other.safetensors"
    safetensors.torch.save_file({"other": torch.zeros(1)}, checkpoint)
    with pytest.raises(InputError, match="does not match"):
        fetch_and_load_module(tmp_path, network=TINY_NETWORK, checkpoint=checkpoint)


@pytest.mark.parametrize("name", ["torchvision/mnasnet0_5", "torchvision/densenet121"])
def test_torchvision_checkpoint_without_metadata_or_with_legacy_keys_loads(tmp_path, name):
    state = create_modified_state(name)
    legacy_state = {
        re.sub(r"(layer\d+\.\w+)([12])\.", r"\1.\2.", key): tensor for key, tensor in state.items()
    }
    checkpoint = tmp_path / "published.safetensors"
    safetensors.torch.save_file(legacy_state, checkpoint)
    module = fetch_and_load_module(tmp_path, network=name, checkpoint=checkpoint)
    torch.testing.assert_close(dict(module.state_dict()), state)
