"""The stages behind Figure 5 and `true_gaudy`, with grey levels as the features."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.features.sources import FeatureSource
from cortexfit.images.index import ImageIndex, write_image_index
from cortexfit.papers.cowley2020.gaudiness_comparison import compare_gaudiness
from cortexfit.papers.cowley2020.true_gaudy_comparison import compare_true_gaudy
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.sessions import read_session
from cortexfit.studies.fit.splits import split_sessions
from cortexfit.studies.fit.training import ReadoutFitter
from helpers.images import write_images

IMAGE_COUNT = 80
NEURON_COUNT = 50
UNTUNED_RESPONSES = np.random.default_rng(0).normal(size=(NEURON_COUNT, IMAGE_COUNT))


def prepare_fit(directory, responses, **options):
    """Write a train and a test session with `responses`. Returns the stages' common arguments."""
    workspace = Workspace(directory / "cache", directory, "cpu", "float32")
    roles = ["train", "test"]
    np.save(directory / "responses.npy", responses)
    for index, role in enumerate(roles):
        images = write_images(directory / role, IMAGE_COUNT, first_seed=1000 * index)
        write_image_index(images, directory / f"{role}_images.npz", workspace)
        read_session(
            name=role,
            response_file=directory / "responses.npy",
            options=ResponseFileOptions(**options),
            images=directory / f"{role}_images.npz",
            download=None,
            responses=directory / f"{role}.npz",
            workspace=workspace,
        )
        image_index = ImageIndex(directory / f"{role}_images.npz", workspace)
        source = FeatureSource(image_index, ImagePreprocessing(image_size=3), None, None)
        source.write_manifest(
            directory / f"{role}.json",
            layer_channels=[1],
            layer_offsets=[[0, 0]],
            layer_weights=None,
        )
    split_sessions(
        fit="lab",
        roles=roles,
        neuron_identity="different",
        scheme="halves",
        fold_count=2,
        seed=0,
        responses=[directory / f"{role}.npz" for role in roles],
        split=directory / "split.json",
        workspace=workspace,
    )
    features = [directory / f"{role}.json" for role in roles]
    return {"split": directory / "split.json", "features": features, "workspace": workspace}


@pytest.fixture(scope="module")
def figure_5(tmp_path_factory):
    """The scores on all training images, and the fitter, for untuned neurons whose rates drift."""
    directory = tmp_path_factory.mktemp("figure_5")
    inputs = prepare_fit(directory, UNTUNED_RESPONSES + np.linspace(0, 4, IMAGE_COUNT))
    scores = directory / "scores.csv"
    compare_gaudiness(
        run_number=1, session_size=8, scores=scores, examples=directory / "examples.npz", **inputs
    )
    return pd.read_csv(scores).query("training == 'all images'"), ReadoutFitter(**inputs)


def test_both_models_are_scored_under_both_penalties(figure_5):
    scores, _ = figure_5
    r2 = scores.pivot(index="neuron", columns=["model", "penalty"], values="r2")
    for model in ("linear", "readout"):
        assert not np.allclose(r2[model, "fixed"], r2[model, "tuned"])


def test_linear_map_with_fixed_penalty_matches_scikit_learn(figure_5):
    scores, fitter = figure_5
    pixels = fitter.features["test"][:].reshape(IMAGE_COUNT, -1).astype(float)
    responses = fitter.sessions["test"].means
    tuning = np.empty_like(responses)
    for test_rows in np.split(np.arange(IMAGE_COUNT), 4):
        training_pixels = np.delete(pixels, test_rows, axis=0)
        model = Ridge(alpha=0.01 * training_pixels.var(axis=0).sum())
        predicted = model.fit(training_pixels, np.delete(responses, test_rows, 0)).predict(pixels)
        tuning[test_rows] = (predicted - predicted.mean(axis=0))[test_rows]
    correlations = pd.DataFrame(tuning).corrwith(pd.DataFrame(responses))

    r2 = scores.query("model == 'linear' and penalty == 'fixed'").r2

    assert_allclose(r2, correlations * correlations.abs(), atol=1e-3)


def test_drift_between_folds_does_not_bias_figure_5(figure_5):
    scores, _ = figure_5
    assert scores.groupby("model").r2.mean().abs().max() < 0.03


def test_untuned_neurons_score_zero_in_true_gaudy(tmp_path):
    inputs = prepare_fit(tmp_path, UNTUNED_RESPONSES, gaudy="41-80")
    readout = ReadoutConfig.model_validate("ridge")

    compare_true_gaudy(readout=readout, scores=tmp_path / "scores.csv", **inputs)

    # Without the baselines, r2 is below -0.08.
    assert pd.read_csv(tmp_path / "scores.csv").query("share == 0").r2.abs().max() < 0.05
