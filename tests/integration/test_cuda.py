"""CUDA results match CPU results, and are deterministic."""

from contextlib import chdir
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import cortexfit
from helpers.configs import create_fit_config, create_simulation_config
from helpers.images import create_image, write_images
from helpers.recordings import write_session
from helpers.results import compute_table

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

CELLS = "searches/grid/cells.csv"
CURVES = "simulations/tiny/curves.csv"
RESNET = {"network": "resnet18", "pretrained": False}


def create_factorised_config(**options):
    return {"type": "factorised", "options": {"width": 32, "steps": 60, **options}}


def create_ensemble_config(**options):
    return {"type": "paper_ensemble", "options": {"width": 16, "members": 3, **options}}


def create_output_config(name):
    return {"cache": f"{name}/cache", "results": f"{name}/results"}


@pytest.fixture(scope="module")
def read_result(tmp_path_factory):
    """A function that reads `CELLS` or `CURVES`. Each device and precision is run once."""
    directory = tmp_path_factory.mktemp("devices")
    write_images(directory / "photos", 140)
    write_images(directory / "stimuli", 40)
    np.save(directory / "rdms.npy", np.random.default_rng(0).random((3, 780)))
    # With a ReLU at the paper's learning rate, rounding errors grow into a different fit.
    ensemble = create_ensemble_config(activation="sigmoid")
    readouts = ["paper_linear", ensemble, "ridge", create_factorised_config()]
    config = create_simulation_config(readouts=readouts, runs=1)
    config["images"]["stimuli"] = "stimuli"
    config["searches"] = {
        "grid": {
            "datasets": {"main": {"images": "stimuli", "targets": {"V1": "rdms.npy"}}},
            "networks": [RESNET | {"image_size": 96}],
            "scale": [0.5],
        }
    }

    @cache
    def run_workflow(device, precision):
        settings = create_output_config(f"{device}_{precision}")
        settings |= {"device": device, "precision": precision}
        targets = [CURVES, CELLS] if precision == "float32" else [CURVES]
        with chdir(directory):
            return cortexfit.run(config | settings, targets).absolute()

    return lambda target, device, precision: pd.read_csv(run_workflow(device, precision) / target)


def test_search_scores_match_cpu(read_result):
    expected = read_result(CELLS, "cpu", "float32")
    actual = read_result(CELLS, "cuda", "float32")
    assert_allclose(actual.rho[~actual.pca], expected.rho[~expected.pca], atol=5e-5)
    assert_allclose(actual.rho, expected.rho, atol=1e-3)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.005), ("bfloat16", 0.05)])
def test_learning_curves_match_cpu(read_result, precision, tolerance):
    expected = read_result(CURVES, "cpu", "float32")
    actual = read_result(CURVES, "cuda", precision)
    assert_allclose(actual.r2, expected.r2, atol=tolerance)


def test_model_fitted_on_cuda_predicts_equally_on_both_devices(project):
    write_session(project / "monday")
    config = create_fit_config(
        "monday", backbone=RESNET | {"layer": "layer1"}, readouts=[create_factorised_config()]
    )
    target = "fits/lab/models/factorised"
    model_directory = cortexfit.run(config | {"device": "cuda"}, [target]) / target

    images = [create_image(seed) for seed in range(500, 520)]
    expected = cortexfit.load_model(model_directory, "cpu").predict(images)
    actual = cortexfit.load_model(model_directory, "cuda").predict(images)
    assert_allclose(actual, expected, atol=2e-3)


def test_training_and_selection_are_deterministic(project):
    write_images(project / "photos", 400)
    synthesis = {"select": "synthesis", "generator": {"steps": 20, "width": 16, "images": 40}}
    config = create_simulation_config(
        image_size=96,
        backbone=RESNET | {"layer": "layer2", "grid": 5},
        readouts=[create_ensemble_config(), create_factorised_config(members=2)],
        strategies=["normal", "lcmd", "bait", "disagreement", "coreset", "drive", synthesis],
        runs=1,
    )
    config["device"] = "cuda"
    first = compute_table(config | create_output_config("first"), CURVES)
    second = compute_table(config | create_output_config("second"), CURVES)
    pd.testing.assert_frame_equal(first, second, check_exact=True)
