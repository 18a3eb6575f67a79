"""The comparison of layers and the exported RDMs, checked against rsatoolbox and planted truth."""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import rsatoolbox
from numpy.testing import assert_allclose

import cortexfit
from helpers.configs import TINY_NETWORK
from helpers.images import write_images
from helpers.reference_rdms import IMAGE_SIZE, LAYERS, STIMULUS_SEEDS, compute_rdm

PLAIN_CELL = {"scale": 1, "noise": "none", "pool": "none", "depth_average": False, "pca": False}
TRUE_CELL = PLAIN_CELL | {"layer": "second", "scale": 0.5, "pool": "2"}
SEEDS_BY_DATASET = {"main": STIMULUS_SEEDS, "new": range(100, 120)}
SUBJECTS = ["ana", "björn", "cy", "di"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A finished project, whose grid does not contain the plain features."""
    directory = tmp_path_factory.mktemp("layers")
    rng = np.random.default_rng(0)
    datasets = {}
    for name, seeds in SEEDS_BY_DATASET.items():
        write_images(directory / name, len(seeds), first_seed=seeds[0])
        rdm = compute_rdm(TRUE_CELL, seeds)
        noise = rng.normal(0, 0.3 * rdm.std(), (len(SUBJECTS), len(rdm)))
        np.savez(directory / f"{name}.npz", rdms=rdm + noise, subjects=SUBJECTS)
        np.save(directory / f"{name}_model.npy", rng.random(len(rdm)))
        datasets[name] = {
            "images": name,
            "targets": {"V2": f"{name}.npz"},
            "models": {"random": f"{name}_model.npy"},
            "role": "select" if name == "main" else "test",
        }
    search = {
        "datasets": datasets,
        "networks": [{"network": TINY_NETWORK, "name": "tiny", "image_size": IMAGE_SIZE}],
        "scale": 0.5,
        "noise": "none",
        "pool": [4, 2],
        "pca": False,
        "repeats": 1,
        "bootstraps": 200,
    }
    config = {"images": {name: name for name in datasets}, "searches": {"grid": search}}
    names = ["layers.png", "model_rdms/main.hdf5", "brain_rdms/main/V2.hdf5"]
    with chdir(directory):
        cortexfit.run(config, [f"searches/grid/{name}" for name in names])
    return directory


def read_result(directory, name):
    return pd.read_csv(directory / "results/searches/grid" / name)


@pytest.mark.parametrize(("dataset", "scheme"), [("main", "folds"), ("new", "test")])
def test_true_layer_is_best_and_beats_every_other(directory, dataset, scheme):
    layers = read_result(directory, "layers.csv").query("dataset == @dataset")

    assert layers.layer.fillna(layers.network).tolist() == [*LAYERS, "random"]
    assert set(layers.scheme) == {scheme}
    best = layers.loc[layers.score.idxmax()]
    assert best.cell == "tiny__second__scale0.5__none__pool2"
    assert best.lower_ceiling - 0.05 < best.score < 1.05
    assert layers.tied.tolist() == [False, True, False, False]
    assert layers.p.iloc[-1] > 0.05


def test_plain_scores_equal_rsatoolbox(directory):
    layers = read_result(directory, "layers.csv").query("dataset == 'main'")
    subject_rdms = np.load(directory / "main.npz")["rdms"]
    rdms = [compute_rdm(PLAIN_CELL | {"layer": layer}) for layer in LAYERS]
    rdms.append(np.load(directory / "main_model.npy"))

    rho = rsatoolbox.rdm.compare(np.array(rdms), subject_rdms, "spearman")

    assert_allclose(layers.plain_rho, rho.mean(axis=1), atol=1e-4)


def test_pair_table_has_each_difference_once(directory):
    layers = read_result(directory, "layers.csv").query("dataset == 'main'").set_index("layer")
    pairs = read_result(directory, "layer_pairs.csv").query("dataset == 'main'")

    for analysis, scores in (("held_out", layers.rho), ("plain", layers.plain_rho)):
        rows = pairs[pairs.analysis == analysis]
        assert len(rows) == 6
        expected = scores[rows.layer].to_numpy() - scores[rows.other_layer].to_numpy()
        assert_allclose(rows.difference, expected, atol=1e-5)


def test_rsatoolbox_loads_exported_rdms(directory):
    results = directory / "results/searches/grid"
    brain = rsatoolbox.rdm.load_rdm(str(results / "brain_rdms/main/V2.hdf5"))
    models = rsatoolbox.rdm.load_rdm(str(results / "model_rdms/main.hdf5"))

    assert brain.rdm_descriptors["subject"] == SUBJECTS
    assert_allclose(brain.dissimilarities, np.load(directory / "main.npz")["rdms"])
    names = [f"image_{number}.png" for number in range(1, 41)]
    assert brain.pattern_descriptors["stimulus"] == models.pattern_descriptors["stimulus"] == names
    for name, cell in (
        ("V2/best", TRUE_CELL),
        ("tiny/third/plain", PLAIN_CELL | {"layer": "third"}),
    ):
        assert_allclose(
            models.subset("name", name).dissimilarities[0], compute_rdm(cell), atol=1e-5
        )
