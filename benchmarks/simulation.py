"""Time extraction, training and a whole simulation against a direct port of the paper."""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import plain_simulation
import torch
from plain_simulation import BATCH_SIZE, IMAGE_SIZE, LEARNING_RATE, NEURON_COUNT
from timing import print_comparison, time_call, time_fastest_call, use_temporary_directory
from torch.utils.flop_counter import FlopCounterMode

import cortexfit
from cortexfit.config.networks import FeatureConfig
from cortexfit.device import DeviceConfig
from cortexfit.features.extraction import FeatureExtractor, extract_pooled_features
from cortexfit.networks.loading import fetch_network, load_network
from cortexfit.readouts.paper import PaperReadout
from cortexfit.storage.atomic import read_json
from cortexfit.workflow.process_setup import configure_process

BACKBONE = {"network": "resnet50.tv_in1k", "layer": "layer3.1", "pool": 2}
NEURONS = {"network": "inception_v3.tv_in1k", "layer": "Mixed_6b", "image_size": 299}
FEATURE_SHAPE = (7, 7, 1024)
EXTRACTED_IMAGE_COUNT = 64
MATRIX_SIZE = 3000

# The simulation that is timed.
READOUTS = ["paper_relu", "paper_sigmoid"]
STRATEGY_COUNT = 2  # The default strategies: normal and gaudy.
RUN_COUNT = 5
TRAINED_MODEL_COUNT = len(READOUTS) * STRATEGY_COUNT * RUN_COUNT
SESSION_COUNT = 2
IMAGES_PER_SESSION = 64
TEST_IMAGE_COUNT = 64
PHOTO_COUNT = SESSION_COUNT * IMAGES_PER_SESSION + TEST_IMAGE_COUNT + 8

# The published schedule, whose time is projected.
PAPER_SESSION_COUNT = 30
PAPER_TRAINING_IMAGE_COUNT = PAPER_SESSION_COUNT * 500
PAPER_TEST_IMAGE_COUNT = 4000
PAPER_CALIBRATION_IMAGE_COUNT = 5000
PAPER_BATCHES_PER_EPOCH = 500 // BATCH_SIZE
PAPER_STEPS_PER_SESSION = plain_simulation.EPOCH_COUNT * PAPER_BATCHES_PER_EPOCH


class UnitCosts(NamedTuple):
    """Seconds for one image in each network, one training step, and one image in the readout."""

    backbone: float
    neurons: float
    training_step: float
    prediction: float


def measure_baseline(files):
    """Return the baseline's unit costs, and the seconds of one run of one readout and strategy."""
    images = plain_simulation.load_images(files[:EXTRACTED_IMAGE_COUNT])
    backbone, neuron_network = plain_simulation.load_networks()
    trainer = plain_simulation.SgdTrainer(plain_simulation.build_paper_readout())
    height, width, channel_count = FEATURE_SHAPE
    features = torch.randn(BATCH_SIZE, channel_count, height, width)
    responses = torch.randn(BATCH_SIZE, NEURON_COUNT)
    costs = UnitCosts(
        backbone=time_fastest_call(partial(backbone, images), 2) / len(images),
        neurons=time_fastest_call(partial(neuron_network, images), 2) / len(images),
        training_step=time_fastest_call(partial(trainer.train_batch, features, responses), 5),
        prediction=time_fastest_call(partial(trainer.predict, features), 5) / BATCH_SIZE,
    )
    run_seconds, _ = time_call(
        plain_simulation.run_simulation, files, SESSION_COUNT, IMAGES_PER_SESSION, TEST_IMAGE_COUNT
    )
    return costs, run_seconds


def time_extraction(config, images, device_config):
    """Return cortexfit's seconds per image for the features of `config`."""
    network_directory = Path(config.network)
    fetch_network(config, network_directory)
    network = load_network(config, network_directory)
    image_size = config.image_size or IMAGE_SIZE
    extractor = FeatureExtractor(network, config.layer, image_size, device_config)
    extract = partial(extract_pooled_features, extractor, images, pool=2, grid=7)
    return time_fastest_call(extract) / len(images)


def measure_cortexfit_costs(files):
    device_config = DeviceConfig.choose()
    images = plain_simulation.load_images(files[:EXTRACTED_IMAGE_COUNT])
    readout = PaperReadout(FEATURE_SHAPE, NEURON_COUNT)
    features = torch.randn(BATCH_SIZE, *FEATURE_SHAPE).to(device_config.dtype)
    responses = torch.randn(BATCH_SIZE, NEURON_COUNT)
    stored_features = np.ones(features.shape, np.float16)
    train_batch = partial(readout.step, features, responses, LEARNING_RATE, device_config)
    predict = partial(readout.predict, stored_features, device_config)
    return UnitCosts(
        backbone=time_extraction(FeatureConfig(**BACKBONE), images, device_config),
        neurons=time_extraction(FeatureConfig(**NEURONS), images, device_config),
        training_step=time_fastest_call(train_batch, 10),
        prediction=time_fastest_call(predict, 10) / BATCH_SIZE,
    )


def time_simulation(files):
    """Return the seconds that `cortexfit.run` takes from an empty cache to the learning curves."""
    Path("photos").mkdir()
    for file in files:
        Path("photos", file.name).symlink_to(file)
    simulation = {
        "images": "photos",
        "image_size": IMAGE_SIZE,
        "backbone": BACKBONE,
        "neurons": NEURONS,
        "readouts": READOUTS,
        "learning_rate": "shared",
        "runs": RUN_COUNT,
        "sessions": SESSION_COUNT,
        "images_per_session": IMAGES_PER_SESSION,
        "test_images": TEST_IMAGE_COUNT,
        "validation_images": 3,
    }
    config = {"images": {"photos": "photos"}, "simulations": {"s": simulation}}
    seconds, _ = time_call(cortexfit.run, config, ["simulations/s/curves.csv"])
    return seconds


def count_operations(function, *arguments):
    """Return the floating-point operations of the convolutions and matrix products in a call."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        function(*arguments)
    return counter.get_total_flops()


def compute_arithmetic_seconds(files):
    """Return the time of the finished simulation's arithmetic, at the rate of a matrix product."""
    image = plain_simulation.load_images(files[:1])
    networks = zip((BACKBONE, NEURONS), plain_simulation.load_networks(), strict=True)
    image_operations = {
        config["network"]: count_operations(network, image) for config, network in networks
    }
    operation_count = 0
    for file in Path("cache/arrays/features").glob("*/*.zarr/zarr.json"):
        attributes = read_json(file)["attributes"]
        operation_count += len(attributes["ids"]) * image_operations[attributes["network"]]

    readout = PaperReadout(FEATURE_SHAPE, NEURON_COUNT)
    forward = count_operations(readout.eval(), torch.zeros(1, *FEATURE_SHAPE))
    # The backward pass costs two forward passes, less the gradient of the first layer's input.
    training = 3 * forward - 2 * math.prod(FEATURE_SHAPE) * len(readout.weight)
    session = plain_simulation.EPOCH_COUNT * IMAGES_PER_SESSION * training
    session += (IMAGES_PER_SESSION + TEST_IMAGE_COUNT) * forward
    operation_count += TRAINED_MODEL_COUNT * SESSION_COUNT * session

    matrix = torch.randn(MATRIX_SIZE, MATRIX_SIZE)
    product_seconds = time_fastest_call(partial(torch.mm, matrix, matrix), 5)
    return operation_count / (2 * MATRIX_SIZE**3) * product_seconds


def project_training_seconds(costs, predictions_per_session):
    """Return the seconds to train and score one model on the published schedule."""
    training_seconds = PAPER_STEPS_PER_SESSION * costs.training_step
    prediction_seconds = predictions_per_session * costs.prediction
    return PAPER_SESSION_COUNT * (training_seconds + prediction_seconds)


def project_baseline_seconds(costs):
    """The baseline extracts features and calibrates the neurons again for each model."""
    image_count = PAPER_TRAINING_IMAGE_COUNT + PAPER_TEST_IMAGE_COUNT
    extraction_seconds = image_count * (costs.backbone + costs.neurons)
    calibration_seconds = PAPER_CALIBRATION_IMAGE_COUNT * costs.neurons
    training_seconds = project_training_seconds(costs, PAPER_TEST_IMAGE_COUNT)
    return TRAINED_MODEL_COUNT * (extraction_seconds + calibration_seconds + training_seconds)


def project_cortexfit_seconds(costs):
    """cortexfit extracts each image's features once, and all models share them."""
    # Five runs present the gaudy version of nearly every training image.
    image_count = 2 * PAPER_TRAINING_IMAGE_COUNT + PAPER_TEST_IMAGE_COUNT
    extraction_seconds = image_count * (costs.backbone + costs.neurons)
    # Each session ends with a forward pass over its last epoch, for the batch-norm statistics.
    prediction_count = PAPER_TEST_IMAGE_COUNT + PAPER_BATCHES_PER_EPOCH * BATCH_SIZE
    training_seconds = project_training_seconds(costs, prediction_count)
    return extraction_seconds + TRAINED_MODEL_COUNT * training_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help=f"a directory of at least {PHOTO_COUNT} JPEGs")
    options = parser.parse_args()
    files = sorted(options.photos.resolve().glob("*.jpg"))[:PHOTO_COUNT]

    # The baseline has its own process, which must start before `configure_process` sets variables.
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        baseline_costs, baseline_run_seconds = executor.submit(measure_baseline, files).result()

    configure_process()
    with use_temporary_directory():
        costs = measure_cortexfit_costs(files)
        print_comparison(
            "1,000 images through ResNet-50 to layer3.1",
            1000 * baseline_costs.backbone,
            1000 * costs.backbone,
        )
        print_comparison(
            "1,000 images through InceptionV3 to Mixed_6b",
            1000 * baseline_costs.neurons,
            1000 * costs.neurons,
        )
        print_comparison(
            "100 training steps", 100 * baseline_costs.training_step, 100 * costs.training_step
        )
        seconds = time_simulation(files)
        print_comparison(
            f"{len(READOUTS)} readouts x {STRATEGY_COUNT} strategies x {RUN_COUNT} runs "
            f"of {SESSION_COUNT} x {IMAGES_PER_SESSION} images",
            TRAINED_MODEL_COUNT * baseline_run_seconds,
            seconds,
        )
        ratio = seconds / compute_arithmetic_seconds(files)
        print(f"That is {ratio:.2f} times its arithmetic at the float32 rate of a matrix product.")
    print_comparison(
        "the same at 30 x 500, projected from these unit costs",
        project_baseline_seconds(baseline_costs),
        project_cortexfit_seconds(costs),
    )


if __name__ == "__main__":
    main()
