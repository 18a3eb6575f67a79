import numpy as np
import pytest
import safetensors.torch
import torch
from numpy.testing import assert_allclose

from cortexfit import FactorisedRegressor, InputError, RidgeRegressor
from cortexfit.config.base import parse_config
from cortexfit.config.networks import FeatureConfig
from cortexfit.config.readouts import ReadoutConfig, apply_fit_options
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.device import DeviceConfig
from cortexfit.features.sources import Backbone
from cortexfit.networks.loading import fetch_network
from cortexfit.readouts.building import build_readout
from cortexfit.readouts.fitted_model import load_model
from cortexfit.readouts.serialization import load_readout, save_model
from helpers.configs import TINY_NETWORK
from helpers.images import create_image

MODEL_FILES = {"model.json", "readout.safetensors", "network.json", "weights.safetensors"}
FEATURE_SHAPE = (4, 4, 20)
BACKBONE = parse_config(FeatureConfig, {"network": TINY_NETWORK, "layer": "third"})


@pytest.fixture
def weights_directory(tmp_path):
    directory = tmp_path / "weights"
    directory.mkdir()
    fetch_network(BACKBONE, directory)
    return directory


@pytest.fixture
def model_directory(tmp_path):
    return tmp_path / "models" / "ridge"


def save_constant_model(directory, weights_directory, response):
    """Save a ridge model whose two neurons predict `response` for every image."""
    config = ReadoutConfig.model_validate("ridge")
    readout = build_readout(config, FEATURE_SHAPE, 2, seed=0)
    torch.nn.init.constant_(readout.bias, response)
    preprocessing = ImagePreprocessing(image_size=32)
    neurons = ["a", "b"]
    save_model(
        directory,
        readout,
        config,
        FEATURE_SHAPE,
        neurons,
        [Backbone(BACKBONE, weights_directory / "network.json")],
        preprocessing,
    )


def test_save_model_creates_directory_that_loads(model_directory, weights_directory):
    save_constant_model(model_directory, weights_directory, 3)
    assert {path.name for path in model_directory.iterdir()} == MODEL_FILES
    model = load_model(model_directory, trust_code=True)
    assert model.neurons == ["a", "b"]
    assert_allclose(model.predict([create_image(0)]), [[3, 3]])


@pytest.mark.parametrize("estimator_class", [RidgeRegressor, FactorisedRegressor])
def test_readout_whose_shapes_depend_on_its_data_loads(
    model_directory, weights_directory, estimator_class
):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(12, *FEATURE_SHAPE)).astype(np.float32)
    regressor = estimator_class().fit(features, rng.normal(size=(12, 30)))
    name = "ridge" if estimator_class is RidgeRegressor else "factorised"
    save_model(
        model_directory,
        regressor.readout_,
        apply_fit_options(ReadoutConfig.model_validate(name)),
        FEATURE_SHAPE,
        list(map(str, range(30))),
        [Backbone(BACKBONE, weights_directory / "network.json")],
        ImagePreprocessing(image_size=32),
    )
    predicted = load_readout(model_directory, trust_code=False).predict(features, DeviceConfig())
    assert_allclose(predicted, regressor.predict(features), atol=1e-5)


def test_save_model_preserves_other_files(model_directory, weights_directory):
    save_constant_model(model_directory, weights_directory, 3)
    (model_directory / "notes.txt").write_text("notes")
    (model_directory / "plots").mkdir()
    (model_directory / "plots/tuning.svg").write_text("<svg/>")

    save_constant_model(model_directory, weights_directory, 5)

    assert {path.name for path in model_directory.iterdir()} == {*MODEL_FILES, "notes.txt", "plots"}
    assert (model_directory / "notes.txt").read_text() == "notes"
    assert (model_directory / "plots/tuning.svg").read_text() == "<svg/>"
    assert load_readout(model_directory, trust_code=False).bias.tolist() == [5, 5]


def test_partly_overwritten_model_does_not_load(model_directory, weights_directory):
    save_constant_model(model_directory, weights_directory, 3)
    (weights_directory / "weights.safetensors").unlink()
    with pytest.raises(FileNotFoundError):
        save_constant_model(model_directory, weights_directory, 5)
    with pytest.raises(InputError, match=r"model\.json"):
        load_readout(model_directory, trust_code=False)


def test_failed_readout_write_preserves_previous_model(
    model_directory, weights_directory, monkeypatch
):
    def raise_disk_full(*arguments):
        raise OSError("No space left on device")

    save_constant_model(model_directory, weights_directory, 3)
    monkeypatch.setattr(safetensors.torch, "save_file", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        save_constant_model(model_directory, weights_directory, 5)
    assert load_readout(model_directory, trust_code=False).bias.tolist() == [3, 3]


def test_model_with_user_network_requires_trust_code(model_directory, weights_directory):
    save_constant_model(model_directory, weights_directory, 3)
    with pytest.raises(InputError, match="--trust-code"):
        load_model(model_directory)


def test_predict_rejects_float_images(model_directory, weights_directory):
    save_constant_model(model_directory, weights_directory, 3)
    model = load_model(model_directory, trust_code=True)
    with pytest.raises(InputError, match=r"uint8.*float64"):
        model.predict([np.zeros((32, 32, 3))])
