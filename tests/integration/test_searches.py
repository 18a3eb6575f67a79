"""Searches through the workflow, checked against a direct computation and rsatoolbox."""

from contextlib import chdir
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import torch
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.distance import squareform

import cortexfit
from cortexfit import InputError
from cortexfit.rsa import grams
from cortexfit.storage.array_store import ArrayStore
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.extraction import compute_rdms
from helpers.commands import run_command
from helpers.configs import TINY_NETWORK, write_config
from helpers.images import create_image, write_images
from helpers.reference_rdms import (
    IMAGE_SIZE,
    STIMULUS_SEEDS,
    assert_scores_match_rsatoolbox,
    compute_rdm,
    get_network,
)
from helpers.results import compute_table, compute_tables, get_modification_times

CELLS = "searches/grid/cells.csv"
SHARD_PATTERN = "cache/arrays/rdms/*/*.zarr"
DATASET = {"images": "stimuli", "targets": {"V2": "brain.npy"}}
NETWORK = {"network": TINY_NETWORK, "name": "tiny", "image_size": IMAGE_SIZE}
TRUE_CELL = {
    "layer": "second",
    "scale": 0.5,
    "noise": "blur",
    "pool": "4",
    "depth_average": False,
    "pca": False,
}
UNLABELLED_SEEDS = range(100, 110)
# The first 20 of these images are also stimuli of the selection dataset.
OVERLAPPING_SEEDS = range(20, 60)


def create_search(**overrides):
    search = {
        "datasets": {"first": DATASET},
        "networks": [NETWORK],
        "scale": [0.5, 1],
        "repeats": 1,
        "bootstraps": 100,
    }
    return search | overrides


def create_search_config(**overrides):
    return {"images": {"stimuli": "stimuli"}, "searches": {"grid": create_search(**overrides)}}


def write_dataset(directory):
    """Write the stimuli, and four subjects' noisy copies of the RDM of `TRUE_CELL`."""
    write_images(directory / "stimuli", len(STIMULUS_SEEDS))
    true_rdm = compute_rdm(TRUE_CELL)
    noise = np.random.default_rng(0).normal(0, 0.1 * true_rdm.std(), (4, len(true_rdm)))
    np.save(directory / "brain.npy", true_rdm + noise)
    return true_rdm + noise


def run_targets(config, *targets):
    write_config(Path(), config)
    exit_code, output = run_command("run", "--cores", 2, *targets)
    assert exit_code == 0, output


def compute_rdms_in_process(search_name, scale):
    """Call the stage directly, so that monkeypatching applies. It fills the project's cache."""
    compute_rdms(
        network_name="tiny",
        scale=scale,
        grid=Path(f"cache/searches/{search_name}/grid.json"),
        rdms=Path("stores.json"),
        workspace=Workspace(Path("cache"), Path.cwd()),
    )


@pytest.fixture
def subject_rdms(project):
    return write_dataset(project)


@pytest.fixture(scope="module")
def search_results(tmp_path_factory):
    """The directory results/searches, after one run of four independent searches."""
    directory = tmp_path_factory.mktemp("searches")
    write_dataset(directory)
    write_images(directory / "unlabelled", len(UNLABELLED_SEEDS), first_seed=UNLABELLED_SEEDS[0])
    write_images(directory / "overlap", len(OVERLAPPING_SEEDS), first_seed=OVERLAPPING_SEEDS[0])
    overlapping_rdm = squareform(compute_rdm(TRUE_CELL, OVERLAPPING_SEEDS))
    # A score that includes the shared stimuli is lowered by these constant dissimilarities.
    overlapping_rdm[:20] = 1
    overlapping_rdm[:, :20] = 1
    np.save(directory / "overlap.npy", squareform(overlapping_rdm, checks=False))
    state = get_network().module.state_dict()
    state["third.0.weight"] = torch.zeros_like(state["third.0.weight"])
    torch.save(state, directory / "constant.pt")

    levels = {"scale": [0.5], "noise": ["blur"], "pca": [False]}
    unlabelled = {"images": "unlabelled", "role": "test"}
    overlapping = {"images": "overlap", "targets": {"V2": "overlap.npy"}, "role": "test"}
    config = {
        "images": {name: name for name in ("stimuli", "unlabelled", "overlap")},
        "searches": {
            "full": create_search(),
            "unlabelled": create_search(datasets={"first": DATASET, "new": unlabelled}, **levels),
            "overlap": create_search(datasets={"first": DATASET, "new": overlapping}, **levels),
            "constant": create_search(
                networks=[NETWORK | {"checkpoint": "constant.pt"}], noise=["none"]
            ),
        },
    }
    names = ["full/cells.csv", "unlabelled/rdms.npz", "overlap/heldout.csv", "constant/models.csv"]
    with chdir(directory):
        cortexfit.run(config, [f"searches/{name}" for name in names])
    return directory / "results/searches"


def test_every_cell_matches_direct_computation(search_results):
    cells = pd.read_csv(search_results / "full/cells.csv")
    # Maps of size 24, 12 and 6 have 4, 3 and 2 distinct poolings.
    assert len(cells) == cells.cell.nunique() == (4 + 3 + 2) * 2 * 3 * 2 * 2
    assert_scores_match_rsatoolbox(cells, np.load(search_results.parents[1] / "brain.npy"))


def test_selected_models_apply_to_images_without_targets(search_results):
    expected = compute_rdm(TRUE_CELL, UNLABELLED_SEEDS)
    with np.load(search_results / "unlabelled/rdms.npz") as rdms:
        assert_allclose(squareform(rdms["new/V2/best"]), expected, atol=1e-5)
        assert np.corrcoef(squareform(rdms["new/V2/combined"]), expected)[0, 1] > 0.9


def test_constant_cell_has_no_score_and_is_never_selected(search_results):
    cells = pd.read_csv(search_results / "constant/cells.csv")
    assert cells.score.isna().equals(cells.layer == "third")
    assert "third" not in set(pd.read_csv(search_results / "constant/models.csv").layer)


def test_score_of_test_dataset_excludes_stimuli_used_for_selection(search_results):
    scores = pd.read_csv(search_results / "overlap/heldout.csv")
    assert scores.query("scheme == 'test' and model == 'best'").rho.item() > 0.999


def test_default_background_continues_border_of_stimuli(project):
    (project / "stimuli").mkdir()
    for seed in range(8):
        image = np.pad(create_image(seed), [(4, 4), (4, 4), (0, 0)], constant_values=255)
        Image.fromarray(image).save(f"stimuli/{seed}.png")
    np.save("brain.npy", np.random.default_rng(0).random((3, 28)))
    search = create_search(scale=[0.5], noise=["none"], pool=["none"], pca=[False])
    searches = {
        "default": search,
        "white": search | {"background": 255},
        "grey": search | {"background": 128},
    }

    default, white, grey = compute_tables(
        {"images": {"stimuli": "stimuli"}, "searches": searches},
        *(f"searches/{name}/cells.csv" for name in searches),
    )

    assert default.score.equals(white.score)
    assert not default.score.equals(grey.score)


def test_other_distances_with_pca_images_and_disk_buffers_match_direct_computation(
    project, subject_rdms, monkeypatch
):
    distances = ["cosine", "euclidean"]
    pca_seeds = range(500, 530)
    write_images(project / "others", len(pca_seeds), first_seed=pca_seeds[0])
    config = {
        "images": {"stimuli": "stimuli", "others": "others"},
        "searches": {
            name: create_search(distance=name, pca_images="others", scale=[1], noise=["none"])
            for name in distances
        },
    }
    run_targets(config, *(f"cache/searches/{name}/grid.json" for name in distances))
    monkeypatch.setattr(grams, "MEMORY_BYTES", 100_000)
    monkeypatch.setattr(grams, "BLOCK_VALUES", 1)
    monkeypatch.setattr(grams, "LANES", 5)
    for distance in distances:
        compute_rdms_in_process(distance, scale=1.0)
    shard_times = get_modification_times(project, SHARD_PATTERN)

    tables = compute_tables(config, *(f"searches/{name}/cells.csv" for name in distances))

    assert get_modification_times(project, SHARD_PATTERN) == shard_times
    for distance, cells in zip(distances, tables, strict=True):
        assert_scores_match_rsatoolbox(cells, subject_rdms, distance=distance, pca_seeds=pca_seeds)


@pytest.mark.usefixtures("subject_rdms")
def test_true_cell_ranks_first_in_tables_and_submission():
    np.save("reversed.npy", -compute_rdm(TRUE_CELL))
    dataset = DATASET | {"models": {"reversed": "reversed.npy"}}
    config = create_search_config(datasets={"first": dataset, "again": dataset | {"role": "test"}})
    submission = "searches/grid/submission_first.zip"

    results = cortexfit.run(config, ["figures/search_table1.csv", submission])

    top_cells = pd.read_csv(results / "figures/search_table1.csv", dtype={"pool": str})
    assert top_cells.cell[0] == "tiny__second__scale0.5__blur__pool4"
    cells = pd.read_csv(results / CELLS)
    assert cells.cell[cells.score.idxmin()] == "reversed"
    held_out = pd.read_csv(results / "searches/grid/heldout.csv")
    assert held_out.scheme.tolist() == ["folds"] * 3 + ["same_stimuli"] * 3
    assert held_out[held_out.model != "top5"].score.min() > 0.9
    assert held_out.score[3] == pytest.approx(top_cells.score[0], abs=1e-4)
    with ZipFile(results / submission) as archive:
        submitted_rdm = scipy.io.loadmat(BytesIO(archive.read("submit_fmri.mat")))["V2_RDMs"]
    expected = np.mean([compute_rdm(cell) for cell in top_cells.to_dict("records")], axis=0)
    assert_allclose(squareform(submitted_rdm), expected, atol=1e-5)


def test_finished_rdms_are_reused_after_interruption_and_after_targets_change(
    project, subject_rdms, monkeypatch
):
    config = create_search_config()
    run_targets(config, "cache/searches/grid/grid.json")
    write_shard = ArrayStore._write_shard

    def interrupt_fifth_write(store, ids, rows):
        if len(list(project.glob(SHARD_PATTERN))) == 4:
            raise KeyboardInterrupt
        write_shard(store, ids, rows)

    monkeypatch.setattr(ArrayStore, "_write_shard", interrupt_fifth_write)
    with pytest.raises(KeyboardInterrupt):
        compute_rdms_in_process("grid", scale=0.5)
    interrupted_times = get_modification_times(project, SHARD_PATTERN)

    cells = compute_table(config, CELLS)
    shard_times = get_modification_times(project, SHARD_PATTERN)
    assert interrupted_times.items() < shard_times.items()
    assert len(shard_times) == 3 * 2 * 3  # Layers, scales and noise levels.

    np.save("brain.npy", subject_rdms[:2])
    assert not compute_table(config, CELLS).score.equals(cells.score)
    assert get_modification_times(project, SHARD_PATTERN) == shard_times


def test_single_cell_target_computes_one_shard_and_follows_data_and_grid(project, subject_rdms):
    target = "searches/grid/cells/tiny__first__scale1__jitter__pool8__depth__pca.csv"
    config = create_search_config()
    assert_scores_match_rsatoolbox(compute_table(config, target), subject_rdms)
    assert len(list(project.glob(SHARD_PATTERN))) == 1

    np.save("brain.npy", subject_rdms[:2])
    run_targets(config, f"results/{target}")
    assert_scores_match_rsatoolbox(pd.read_csv(f"results/{target}"), subject_rdms[:2])

    smaller_grid = create_search_config(scale=[0.5], noise=["none"], pca=[False])
    assert pd.read_csv(cortexfit.run(smaller_grid) / target).empty


@pytest.mark.usefixtures("subject_rdms")
def test_image_count_mismatch_is_reported_with_both_counts(project):
    (project / "stimuli/image_3.png").unlink()
    with pytest.raises(InputError, match=r"an RDM of 40 stimuli, but .* 39 images"):
        cortexfit.run(create_search_config(), [CELLS])


@pytest.mark.usefixtures("subject_rdms")
def test_two_targets_of_one_rule_are_planned_in_new_project():
    config = create_search_config()
    config["searches"]["other"] = create_search()
    run_targets(config, "--dry-run", f"results/{CELLS}", "results/searches/other/cells.csv")
