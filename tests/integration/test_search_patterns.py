"""Searches on response patterns, on directories of images, and over time."""

import shutil

import numpy as np
import pandas as pd
import pytest
import rsatoolbox
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import cortexfit
from cortexfit import InputError
from cortexfit.images.index import ImageIndex, write_image_index
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.stimuli import StimulusSet, find_known_stimuli, group_stimuli
from helpers.configs import TINY_NETWORK
from helpers.images import write_images
from helpers.reference_rdms import IMAGE_SIZE, STIMULUS_SEEDS, compute_features, compute_rdm
from helpers.time_courses import create_noise_rdms, create_peak

CELL = {"scale": 1, "noise": "none", "pool": "none", "depth_average": False, "pca": False}


def create_config(target, dataset_options=None, **levels):
    search = {
        "datasets": {
            "main": {"images": "stimuli", "targets": {"brain": target}} | (dataset_options or {})
        },
        "networks": [{"network": TINY_NETWORK, "name": "tiny", "image_size": IMAGE_SIZE}],
        "repeats": 1,
        "bootstraps": 200,
    }
    return {"images": {"stimuli": "stimuli"}, "searches": {"grid": search | CELL | levels}}


def test_directory_is_represented_by_the_mean_features_of_its_images(project):
    # Some directories straddle two batches of images.
    seeds_by_name = {
        f"kind{index}": range(10 * index, 10 * index + 1 + index % 5) for index in range(12)
    }
    patterns = []
    for name, seeds in seeds_by_name.items():
        write_images(project / "stimuli" / name, len(seeds), first_seed=seeds[0])
        patterns.append(compute_features(CELL | {"layer": "third"}, seeds).mean(axis=0))
    np.savez("betas.npz", betas=patterns[::-1], conds=list(seeds_by_name)[::-1])
    target = {"path": "betas.npz", "kind": "patterns"}
    name = "searches/grid/model_rdms/main.hdf5"

    with pytest.raises(InputError, match="set `conditions: directories`"):
        cortexfit.run(create_config(target), ["searches/grid/brain_rdms/main/brain.hdf5"])
    results = cortexfit.run(create_config(target, {"conditions": "directories"}), [name])

    models = rsatoolbox.rdm.load_rdm(str(results / name))
    assert models.pattern_descriptors["stimulus"] == list(seeds_by_name)
    best_rdm = models.subset("name", "brain/best").dissimilarities[0]
    assert_allclose(best_rdm, pdist(patterns, "correlation"), atol=1e-5)
    assert pd.read_csv(results / "searches/grid/heldout.csv").rho[0] > 0.999


def test_directories_that_share_an_image_are_held_out_together(project):
    for index in range(4):
        write_images(project / f"first/kind{index}", 2, first_seed=10 * index)
    shutil.copy("first/kind0/image_1.png", "first/kind2/copy.png")
    write_images(project / "second/old", 2, first_seed=11)
    write_images(project / "second/unseen", 2, first_seed=100)
    workspace = Workspace(project / "cache", project)
    stimulus_sets = []
    for name in ("first", "second"):
        write_image_index(project / name, project / f"{name}.npz", workspace)
        stimulus_sets.append(
            StimulusSet(ImageIndex(project / f"{name}.npz", workspace), "directories")
        )

    labels = group_stimuli(stimulus_sets)

    assert [each.tolist() for each in labels] == [[0, 1, 0, 2], [1, 3]]
    assert find_known_stimuli(stimulus_sets[1], stimulus_sets[:1]).tolist() == [True, False]


def test_time_resolved_rdms_give_time_courses_and_scores_of_their_mean(project):
    write_images(project / "stimuli", len(STIMULUS_SEEDS))
    peak_by_layer = {"first": 8, "third": 22}
    rdms = create_noise_rdms(np.random.default_rng(0), 6, 30, len(STIMULUS_SEEDS), shared_weight=0)
    for layer, peak_index in peak_by_layer.items():
        rdms += create_peak(30, peak_index, compute_rdm(CELL | {"layer": layer}))
    np.save("meg.npy", rdms)

    np.save("mean.npy", rdms.mean(axis=1))
    config = create_config({"path": "meg.npy", "times": [-50, 10]}, pool=["none", 2])
    [dataset] = config["searches"]["grid"]["datasets"].values()
    dataset["targets"]["mean"] = "mean.npy"
    results = cortexfit.run(config)

    table = pd.read_csv(results / "searches/grid/timecourse.csv")
    assert len(table) == (3 + 2) * 30
    for layer, peak_index in peak_by_layer.items():
        rows = table[table.time == -50 + 10 * peak_index].set_index("model")
        assert rows.dropna(subset="layer").score.idxmax() == f"tiny/{layer}"
        assert rows.significant[[f"tiny/{layer}", "best", "top5"]].all()
        assert rows.score["best"] == pytest.approx(rows.lower_ceiling["best"], abs=0.25)
        curve = table[table.layer == layer]
        assert abs(curve.score.argmax() - peak_index) <= 1
    assert not table.significant[table.time < -30].any()
    assert table.upper_ceiling.max() == 1
    cells = pd.read_csv(results / "searches/grid/cells.csv")
    rho = cells.pivot(index="cell", columns="target", values="rho")
    assert rho.shape[1] == 2
    np.testing.assert_allclose(*rho.T.to_numpy(), atol=1e-4)
    report = (results / "report.html").read_text()
    assert "timecourse.png" in report
