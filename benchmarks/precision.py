"""Measure how much bfloat16, in both extraction and training, changes held-out r2."""

import argparse
from pathlib import Path

import numpy as np
from timing import use_temporary_directory

from cortexfit.config.networks import FeatureConfig
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.device import DeviceConfig
from cortexfit.features.extraction import FeatureExtractor, extract_pooled_features
from cortexfit.io.image_files import ImageFiles, resize_image
from cortexfit.networks.loading import fetch_network, load_network
from cortexfit.neurons.simulated import get_unit_responses, select_variable_units
from cortexfit.readouts.base import set_torch_seed
from cortexfit.readouts.building import build_readout
from cortexfit.readouts.scores import compute_r2
from cortexfit.readouts.trials import Trials
from cortexfit.workflow.process_setup import configure_process

IMAGE_COUNT = 800
TRAINING_IMAGE_COUNT = 500
IMAGE_SIZE = 112
NEURON_COUNT = 100
BACKBONE = FeatureConfig(network="resnet50.tv_in1k", layer="layer3.1", image_size=IMAGE_SIZE)
NEURONS = FeatureConfig(network="inception_v3.tv_in1k", layer="Mixed_6b", image_size=155, pool=2)
READOUTS = ("paper_relu", "paper_sigmoid", "ridge", "factorised")
# These readouts train online on one session. The others use `fit`.
LEARNING_RATES = {"paper_relu": 0.32, "paper_sigmoid": 1.0}


def load_images(directory):
    names = sorted(file.name for file in directory.glob("*.jpg"))[:IMAGE_COUNT]
    files = ImageFiles(directory)
    return np.stack([resize_image(files.read(name), IMAGE_SIZE) for name in names])


def extract_features(images, config, device_config):
    with use_temporary_directory():
        fetch_network(config, Path())
        network = load_network(config, Path())
    extractor = FeatureExtractor(network, config.layer, config.image_size, device_config)
    return extract_pooled_features(extractor, images, config.pool, grid=7)


def simulate_responses(images):
    """Return standardised responses of shape (n_images, NEURON_COUNT)."""
    activations = extract_features(images, NEURONS, DeviceConfig.choose())
    responses = get_unit_responses(activations, select_variable_units(activations, NEURON_COUNT))
    return (responses - responses.mean(axis=0)) / responses.std(axis=0)


def train_readout(name, features, responses, device_config):
    config = ReadoutConfig.model_validate(name)
    readout = build_readout(config, features.shape[1:], NEURON_COUNT, seed=0)
    readout.to(device_config.device)
    if name in LEARNING_RATES:
        readout.fit_normalization(features)
        readout.partial_fit(
            device_config.to_tensor(features, device_config.dtype),
            device_config.to_tensor(responses),
            LEARNING_RATES[name],
            np.random.default_rng(0),
            device_config,
        )
    else:
        with set_torch_seed(0):
            readout.fit(Trials(features, responses), device_config)
    return readout


def score_readouts(images, responses, precision):
    """Return each readout's mean held-out r2, with extraction and training at `precision`."""
    device_config = DeviceConfig.choose(precision=precision)
    features = extract_features(images, BACKBONE, device_config)
    training_features, test_features = np.split(features, [TRAINING_IMAGE_COUNT])
    training_responses, test_responses = np.split(responses, [TRAINING_IMAGE_COUNT])
    scores = {}
    for name in READOUTS:
        readout = train_readout(name, training_features, training_responses, device_config)
        predicted = readout.predict(test_features, device_config)
        scores[name] = compute_r2(predicted, test_responses).mean()
    return scores


def main():
    configure_process()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help=f"a directory of at least {IMAGE_COUNT} JPEGs")
    options = parser.parse_args()

    images = load_images(options.photos)
    responses = simulate_responses(images)
    float32_scores = score_readouts(images, responses, "float32")
    bfloat16_scores = score_readouts(images, responses, "bfloat16")
    for name in READOUTS:
        change = bfloat16_scores[name] - float32_scores[name]
        print(
            f"{name:14} float32 {float32_scores[name]:.4f}  "
            f"bfloat16 {bfloat16_scores[name]:.4f}  change {change:+.4f}"
        )


if __name__ == "__main__":
    main()
