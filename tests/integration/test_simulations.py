"""Simulations, through the workflow."""

import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
from PIL import Image

import cortexfit
from cortexfit import InputError
from cortexfit.storage.atomic import read_json
from cortexfit.studies.simulation.splits import TUNING_RUN, Split
from helpers import tiny_network
from helpers.commands import run_command
from helpers.configs import TINY_NETWORK, create_simulation_config, write_config
from helpers.images import create_image
from helpers.results import compute_table, get_modification_times

CURVES = "simulations/tiny/curves.csv"


def count_feature_rows(project):
    metadata_files = project.glob("cache/arrays/features/*/*.zarr/features/zarr.json")
    return sum(read_json(file)["shape"][0] for file in metadata_files)


@pytest.mark.usefixtures("photos")
def test_strategies_are_paired_and_splits_are_disjoint(project):
    strategies = ["normal", {"name": "zero_share", "transform": "gaudy", "share": 0}, "gaudy"]
    config = create_simulation_config(strategies=strategies, sessions=2, images_per_session=55)

    curves = compute_table(config, CURVES)

    scores = curves.pivot(index=["readout", "run", "session"], columns="strategy", values="r2")
    assert scores.normal.equals(scores.zero_share)
    assert (scores.normal != scores.gaudy).all()
    split = Split.load(project / "cache/simulations/tiny/image_split.json")
    held_out_by_run = {TUNING_RUN: split.test + split.validation, 1: split.test, 2: split.test}
    for run, held_out_ids in held_out_by_run.items():
        sessions = split.draw_sessions(0, run, session_count=2, session_size=55, pool_size=None)
        training_ids = [image_id for session in sessions for image_id in session]
        assert len({*training_ids, *held_out_ids}) == len(training_ids) + len(held_out_ids)


def test_each_change_recomputes_only_its_dependants(project, photos):
    checkpoint_pattern = "cache/arrays/checkpoints/*/[!.]*"
    rows_per_network = 140 + 110  # Every image, and the gaudy version of each training image.
    config = create_simulation_config(
        images_per_session=55, strategies=[{"name": "gaudy", "share": 1}, "normal"]
    )
    simulation = config["simulations"]["tiny"]
    original_scores = compute_table(config, CURVES).r2.tolist()
    assert count_feature_rows(project) == 2 * rows_per_network
    checkpoint_times = get_modification_times(project, checkpoint_pattern)

    simulation["runs"] = 3
    assert compute_table(config, CURVES).query("run < 3").r2.tolist() == original_scores
    assert checkpoint_times.items() < get_modification_times(project, checkpoint_pattern).items()
    assert count_feature_rows(project) == 2 * rows_per_network

    simulation["runs"] = 2
    Image.fromarray(create_image(999)).save(photos / "image_7.png")
    assert compute_table(config, CURVES).r2.tolist() != original_scores
    # The new image, and at most one image that it displaces from the test set.
    assert 2 <= count_feature_rows(project) - 2 * rows_per_network <= 6

    simulation["backbone"]["checkpoint"] = "weights.safetensors"
    scores_by_weights = []
    for _ in range(2):
        previous_row_count = count_feature_rows(project)
        safetensors.torch.save_file(tiny_network.build().state_dict(), "weights.safetensors")
        scores_by_weights.append(compute_table(config, CURVES).r2.tolist())
        # The neurons' network is unchanged.
        assert count_feature_rows(project) - previous_row_count == rows_per_network
    assert scores_by_weights[0] != scores_by_weights[1]


@pytest.mark.usefixtures("photos")
def test_transform_plugin_resolves_beside_config_and_edit_changes_its_scores(project):
    (project / "lab").mkdir()
    plugin_file = project / "lab/flips.py"
    plugin_file.write_text("def flip(image):\n    return image[::-1]\n")
    config = create_simulation_config(
        strategies=["normal", "flips:flip"], readouts=["ridge"], runs=1
    )
    config_file = write_config(project / "lab", config | {"images": {"photos": "../photos"}})
    original = compute_table(config_file, CURVES)
    assert set(original.strategy) == {"normal", "flip"}

    plugin_file.write_text("def flip(image):\n    return image[:, ::-1]\n")
    edited = compute_table(config_file, CURVES)

    assert set(edited.strategy[edited.r2 != original.r2]) == {"flip"}


@pytest.mark.usefixtures("photos")
def test_selector_never_repeats_image_and_resumes_with_same_selections(project):
    config = create_simulation_config(
        strategies=[{"select": "lcmd", "pool": ["normal", "gaudy"]}],
        readouts=["ridge", {"type": "paper_relu", "options": {"width": 8}}],
        runs=1,
        sessions=4,
        images_per_session=20,
    )
    expected = compute_table(write_config(project, config), CURVES)
    checkpoints = project / "cache/arrays/checkpoints"
    readout_directories = list(checkpoints.iterdir())
    assert len(readout_directories) == 2
    for directory in readout_directories:
        selections = [dict(np.load(file)) for file in directory.glob("selection*.npz")]
        assert len({image_id for selection in selections for image_id in selection["ids"]}) == 60
        assert any(selection["transform_indices"].any() for selection in selections)

    # Lose the last session's checkpoints and the online readout's weights.
    lost_files = [*checkpoints.glob("*/*4.*"), *checkpoints.glob("*/state.safetensors")]
    for file in lost_files:
        file.unlink()
    exit_code, output = run_command("run", f"results/{CURVES}", "--forcerun", "train_run")

    assert exit_code == 0, output
    assert all(file.exists() for file in lost_files)
    pd.testing.assert_frame_equal(pd.read_csv(f"results/{CURVES}"), expected)


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sesions": 3}, "simulations.tiny: unknown key 'sesions'. Did you mean 'sessions'"),
        ({"sessions": 9}, "needs 390 images.*holds 140"),
        ({"images": "fotos"}, "no image set 'fotos'"),
        (
            {"backbone": {"network": TINY_NETWORK, "layer": "secnd"}},
            "no layer 'secnd'.*Did you mean 'second'",
        ),
        ({"backbone": {"network": "resnet5O", "layer": "x"}}, "no network 'resnet5O'.*resnet5"),
        ({"readouts": ["factorized"]}, "Did you mean 'factorised'"),
        ({"readouts": [{"type": "paper_relu", "options": {"with": 3}}]}, "[Oo]ption 'with'"),
        ({"strategies": ["disagreement"]}, "paper_relu has 1 member. Use paper_ensemble"),
        ({"strategies": ["lcdm"]}, "Did you mean 'lcmd'"),
        ({"strategies": [{"select": {"name": "bait", "penalti": 2}}]}, "Did you mean 'penalty'"),
        (
            {"strategies": [{"transform": {"name": "gaudy_weak_edges", "percent": 200}}]},
            "less than or equal to 100",
        ),
    ],
)
def test_invalid_setting_raises_one_line_error_before_extraction(project, overrides, message):
    with pytest.raises(InputError, match=message) as error:
        cortexfit.run(create_simulation_config(**overrides), [CURVES])
    assert "\n" not in str(error.value)
    assert count_feature_rows(project) == 0


def test_duplicates_do_not_count_as_training_images(photos):
    for number in range(100, 141):
        shutil.copy(photos / "image_1.png", photos / f"image_{number}.png")
    with pytest.raises(InputError, match="leaves 69 after duplicates"):
        cortexfit.run(create_simulation_config(), [CURVES])


@pytest.mark.usefixtures("photos")
def test_conditions_figure_maps_published_protocol_over_rates_and_scales(project):
    sweep = {"learning_rate": [0.01, 0.1], "feature_scale": [1, 8]}
    config = create_simulation_config(
        readouts=[{"type": "paper_relu", "options": {"width": 8}, "vary": sweep}],
        protocol="published",
        learning_rate=None,
        panels="conditions",
    )

    gains = compute_table(config, "figures/gaudy_conditions.csv")

    curves = pd.read_csv(project / "results" / CURVES)
    assert set(curves.rate) == {"shared"}
    assert curves.r2.equals(curves.unsigned_r2)
    assert (curves.unsigned_r2 > curves.signed_r2).any()
    # Jensen's inequality.
    assert (curves.squared_mean_r < curves.unsigned_r2).all()
    final_scores = curves[curves.session == 2].pivot_table(
        "r2", index=["learning_rate", "feature_scale"], columns="strategy"
    )
    assert final_scores.normal.nunique() == 4
    assert list(gains.set_index(final_scores.index.names).index) == list(final_scores.index)
    np.testing.assert_allclose(gains.gain, final_scores.gaudy - final_scores.normal, atol=1e-5)
