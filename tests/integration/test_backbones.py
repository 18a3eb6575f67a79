"""Fits that select their layers or take a prior, through the workflow."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

import cortexfit
from cortexfit import InputError
from helpers.configs import TINY_NETWORK, create_fit_config, create_simulation_config
from helpers.images import create_image, write_images
from helpers.results import compute_table, compute_tables

CANDIDATES = [
    {"network": "edges", "layer": "edges1"},
    {"network": TINY_NETWORK, "layer": ["first", "second"]},
    {"network": TINY_NETWORK, "layer": "first", "image_size": 16},
]
MODEL = "fits/lab/models/factorised"
# The (row, column) of each neuron's receptive field, in pixels.
CENTRES = np.random.default_rng(0).integers(7, 25, (12, 2))


def write_colour_session(name, count, first_seed=0, centres=CENTRES):
    """Write neurons that respond to the red channel in a Gaussian window. Returns the images."""
    write_images(name, count, first_seed=first_seed)
    images = np.stack([create_image(first_seed + index) for index in range(count)])
    pooled = gaussian_filter(images[..., 0].astype(float), (0, 2, 2))
    rates = pooled[:, centres[:, 0], centres[:, 1]]
    noise = np.random.default_rng(first_seed).normal(0, 0.3 * rates.std(), rates.shape)
    np.save(f"{name}.npy", (rates + noise).T)
    return images


def create_fit(*session_names, **overrides):
    settings = {"readouts": ["factorised"], "split": "halves", **overrides}
    return create_fit_config(*session_names, **settings)["fits"]["lab"]


def test_candidates_are_scored_and_their_model_predicts_plans_and_simulates(project, photos):
    images = write_colour_session(project / "day", 160, first_seed=1000)
    config = create_simulation_config(
        neurons={"fit": "lab", "readout": "factorised"}, readouts=["ridge"], runs=1, sessions=1
    )
    config["fits"] = {"lab": create_fit("day", backbone=None, backbones=CANDIDATES)}
    plan = {"pool": "photos", "fit": "lab", "images": 8, "strategy": "bait", "rig": {"size": 32}}
    config["plans"] = {"next": plan}
    tables = ["fits/lab/backbones.csv", "plans/next/conditions.csv", "simulations/tiny/curves.csv"]

    results = cortexfit.run(config, [*tables, "fits/lab/backbones.png", MODEL])

    backbones, conditions, curves = (pd.read_csv(results / name) for name in tables)
    assert backbones.layer.tolist() == ["edges1", "first", "second", "first"]
    assert backbones.image_size.tolist() == [32, 32, 32, 16]
    assert backbones.weight.sum() == pytest.approx(1, abs=1e-3)
    assert backbones.weight.idxmin() == 0
    assert backbones.r2_high[0] < 0.2 < backbones.r2_low[1:].min()
    assert len(conditions) == 8
    assert curves.r2.max() > 0.05

    shutil.rmtree("cache")
    model = cortexfit.load_model(results / MODEL, trust_code=True)
    assert np.corrcoef(model.predict(images)[:, 0], np.load("day.npy")[0])[0, 1] > 0.8
    fields = model.readout.get_receptive_fields()
    assert_allclose(np.column_stack([fields.y, fields.x]), (CENTRES + 0.5) / 32, atol=0.05)


def test_saved_model_is_prior_except_for_its_own_recordings(project):
    write_colour_session(project / "old", 100)
    results = cortexfit.run({"fits": {"lab": create_fit("old")}}, [MODEL])
    shutil.copytree(results / MODEL, "saved")
    # These are other neurons' responses to the same images.
    write_colour_session(project / "new", 40, centres=31 - CENTRES[:3, ::-1])
    fits = {"alone": create_fit("new"), "lab": create_fit("new", prior="saved")}

    results = cortexfit.run({"fits": fits}, [MODEL, *(f"fits/{n}/summary.csv" for n in fits)])

    alone, with_prior = (pd.read_csv(results / f"fits/{name}/summary.csv") for name in fits)
    assert with_prior.r2[0] > alone.r2[0]
    training = json.loads((results / MODEL / "model.json").read_text())["training"]
    assert [record["session"] for record in training["fingerprints"]] == ["new", "old"]

    shutil.copytree("old", "renamed")
    np.save("renamed.npy", 10 * np.load("old.npy")[[7, 2]] + 1)
    with pytest.raises(InputError, match="learned from the recordings of session renamed"):
        compute_table(
            {"fits": {"lab": create_fit("renamed", prior="saved")}}, "fits/lab/summary.csv"
        )


@pytest.mark.usefixtures("project")
def test_compact_model_is_not_scored_on_its_training_images(shared):
    backbone = {
        "network": "cowley_v4_compact",
        "checkpoint": str(shared / "v4/shared_compact_model_200filters.keras"),
    }
    fit = {
        "dataset": "cowley_v4",
        "dataset_folder": str(shared / "v4"),
        "sessions": ["201025"],
        "backbone": backbone,
    }
    with pytest.raises(InputError, match=r"first 600 images.*`split: halves`"):
        compute_tables({"fits": {"v4": fit}}, "fits/v4/summary.csv")
