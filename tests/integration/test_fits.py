"""Fits to recorded responses, through the workflow."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from PIL import Image

import cortexfit
from cortexfit import InputError
from helpers.commands import run_command
from helpers.configs import TINY_NETWORK, create_fit_config
from helpers.images import create_image, write_images
from helpers.recordings import compute_rates, write_session
from helpers.results import compute_table, compute_tables, get_modification_times

NEURONS = "fits/lab/neurons.csv"


def create_fit(*session_names, **overrides):
    return create_fit_config(*session_names, **overrides)["fits"]["lab"]


def compute_fit_tables(fits, file_name, **settings):
    """Run the named `fits` together, and return one result table of each."""
    targets = [f"fits/{name}/{file_name}" for name in fits]
    return compute_tables({"fits": fits, **settings}, *targets)


def test_fit_scores_neurons_and_saves_standalone_model(project):
    counts = write_session(project / "monday")
    counts[1, :20] = np.nan
    np.save("monday.npy", counts)
    write_session(project / "tuesday", first_seed=500)
    (project / "sessions.csv").write_text(
        "Session;Images;Responses;Role\n"
        "monday;monday;monday.npy;Test\n"
        "tuesday;tuesday;tuesday.npy;train\n"
    )
    readouts = [
        "ridge",
        {"type": "factorised", "options": {"width": 8, "steps": 60}},
        {"type": "paper_relu", "options": {"width": 8}},
    ]
    config = create_fit_config(sessions="sessions.csv", readouts=readouts)
    model_target = "fits/lab/models/factorised"

    # No other test draws the neurons of a readout of the paper.
    results = cortexfit.run(config, [NEURONS, model_target, "fits/lab/best_paper_relu.pdf"])

    neurons = pd.read_csv(results / NEURONS).set_index(["readout", "neuron"])
    for readout in ("ridge", "factorised"):
        tuned_neurons = neurons.loc[readout].loc[1:3]
        assert (tuned_neurons.r2_low < tuned_neurons.r2).all()
        assert (tuned_neurons.r2 < tuned_neurons.r2_corrected).all()
        assert tuned_neurons.r2_low.min() > 0.1
        assert tuned_neurons.images.tolist() == [120, 100, 120]
    assert "silent" in neurons.note["ridge", 4]

    shutil.rmtree("cache")  # A saved model must not depend on the cache.
    model_directory = results / model_target
    with pytest.raises(InputError, match="trust"):
        cortexfit.load_model(model_directory)
    model = cortexfit.load_model(model_directory, trust_code=True)
    images = np.stack([create_image(seed) for seed in range(500, 620)])
    predicted = model.predict(images)
    assert np.corrcoef(predicted[:, 4], compute_rates(images)[:, 0])[0, 1] > 0.8

    exit_code, output = run_command(
        "predict", model_directory, "tuesday", "out.csv", "--trust-code"
    )
    assert exit_code == 0, output
    assert_allclose(pd.read_csv("out.csv")[model.neurons], predicted, atol=1e-3)

    grey_image = torch.full((1, 3, 32, 32), 0.5, requires_grad=True)
    model(grey_image)[0, 0].backward()
    red_gradient = grey_image.grad[0, 0]
    assert red_gradient[:16, :16].sum() > red_gradient[16:, 16:].sum().abs()


def test_random_responses_score_zero_despite_duplicates_and_near_duplicates(project):
    write_images(project / "day", 150)
    for seed in range(150):
        image = create_image(seed)
        duplicate = cortexfit.gaudy(image) if seed % 2 else image
        Image.fromarray(duplicate).save(f"day/image_{151 + seed}.png")
    np.save("day.npy", np.tile(np.random.default_rng(0).normal(size=(40, 150)), 2))
    fits = {split: create_fit("day", split=split) for split in ("halves", "folds")}

    halves, folds = compute_fit_tables(fits, "neurons.csv")

    assert abs(halves.r2.mean()) < 0.02
    assert abs(folds.r2.mean()) < 0.02


def test_added_session_of_same_neurons_improves_scores_and_reuses_shards(project):
    shard_pattern = "cache/arrays/*/*/*.zarr"
    write_session(project / "a", count=30)
    one_session = compute_table(create_fit_config("a"), NEURONS)
    shard_times = get_modification_times(project, shard_pattern)

    write_session(project / "b", first_seed=500)
    two_sessions = compute_table(create_fit_config("a", "b", neurons="same"), NEURONS)

    assert two_sessions.query("session == 'a'").r2.mean() > one_session.r2.mean() + 0.1
    assert shard_times.items() < get_modification_times(project, shard_pattern).items()


def test_results_after_image_size_changes_match_empty_cache(project):
    write_session(project / "day", count=40)
    original_fits = {"study": create_fit("day"), "network": create_fit("day")}
    backbone = {"network": TINY_NETWORK, "layer": "second", "image_size": 16}
    changed_fits = {
        "study": create_fit("day", image_size=24),
        "network": create_fit("day", backbone=backbone),
    }

    original_tables = compute_fit_tables(original_fits, "predictions.csv")
    changed_tables = compute_fit_tables(changed_fits, "predictions.csv")
    expected_tables = compute_fit_tables(
        changed_fits, "predictions.csv", cache="empty/cache", results="empty/results"
    )

    for original, changed, expected in zip(
        original_tables, changed_tables, expected_tables, strict=True
    ):
        assert changed.predicted.tolist() == expected.predicted.tolist()
        assert changed.predicted.tolist() != original.predicted.tolist()
