"""Models that timm saved with a config.json, in a directory or on the hub."""

import json

import pytest
import timm
import torch

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.networks import NetworkConfig
from cortexfit.networks.loading import fetch_network, load_network

MEAN = (0.1, 0.2, 0.3)
STD = (0.4, 0.5, 0.6)
HUB_NAME = "hf-hub:lab/model"
IMAGES = torch.randn(2, 3, 48, 48)


@pytest.fixture
def saved_model(tmp_path):
    """A model with its own preprocessing, depth and class count, saved in tmp_path/model."""
    preprocessing = {"mean": MEAN, "std": STD, "input_size": (3, 48, 48)}
    model = timm.create_model(
        "test_vit", pretrained_cfg_overlay=preprocessing, depth=2, num_classes=7
    )
    timm.models.save_for_hf(
        model, tmp_path / "model", model_args={"depth": 2}, safe_serialization="both"
    )
    return model.eval()


def replace_hub(monkeypatch, directory):
    """Serve the hub's files from `directory`, or fail every download if it is None."""

    def get_file(_repository=None, filename=None, **_options):
        if directory is None:
            raise ConnectionError("offline")
        return str(directory / filename)

    monkeypatch.setattr("timm.models._hub.hf_hub_download", get_file)


def fetch_and_load_network(directory, **settings):
    config = parse_config(NetworkConfig, settings)
    fetch_network(config, directory)
    return load_network(config, directory)


@pytest.mark.parametrize(
    ("name", "checkpoint"),
    [("test_vit", "model"), ("test_vit", "model/model.safetensors"), (HUB_NAME, "model")],
)
def test_directory_sets_preprocessing_and_architecture(
    tmp_path, monkeypatch, saved_model, name, checkpoint
):
    replace_hub(monkeypatch, None)
    network = fetch_and_load_network(tmp_path, network=name, checkpoint=tmp_path / checkpoint)
    assert (network.mean, network.std, network.input_size) == (MEAN, STD, 48)
    torch.testing.assert_close(network.module(IMAGES), saved_model(IMAGES))


@pytest.mark.usefixtures("saved_model")
def test_config_key_overrides_directory_preprocessing(tmp_path):
    network = fetch_and_load_network(
        tmp_path, network="test_vit", checkpoint=tmp_path / "model", mean=[0, 0, 0]
    )
    assert (network.mean, network.std) == ((0, 0, 0), STD)


@pytest.mark.parametrize(
    ("content", "expected_mean"),
    [
        ({"architecture": "test_resnet", "mean": MEAN}, MEAN),
        ({"architectures": ["ResNetModel"], "mean": MEAN}, (0.5, 0.5, 0.5)),
    ],
    ids=["flat timm config", "other library"],
)
def test_config_file_is_used_only_if_timm_wrote_it(tmp_path, content, expected_mean):
    torch.save(timm.create_model("test_resnet").state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "config.json").write_text(json.dumps(content))
    network = fetch_and_load_network(tmp_path, network="test_resnet", checkpoint=tmp_path)
    assert network.mean == expected_mean


def test_fetched_hub_model_loads_offline(tmp_path, monkeypatch, saved_model):
    config = parse_config(NetworkConfig, HUB_NAME)
    replace_hub(monkeypatch, tmp_path / "model")
    fetch_network(config, tmp_path)
    replace_hub(monkeypatch, None)
    network = load_network(config, tmp_path)
    assert network.mean == MEAN
    torch.testing.assert_close(network.module(IMAGES), saved_model(IMAGES))


def test_unreachable_hub_gives_remedy(tmp_path, monkeypatch):
    replace_hub(monkeypatch, None)
    with pytest.raises(InputError, match="set `checkpoint` to a local copy"):
        fetch_and_load_network(tmp_path, network=HUB_NAME)
