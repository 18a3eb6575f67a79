"""The stages that read, split and combine a fit's sessions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cortexfit import InputError
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.images.index import write_image_index
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit import splits
from cortexfit.studies.fit.sessions import RecordedSession, read_session
from cortexfit.studies.fit.training import compute_session_offsets
from helpers.images import write_images

RESPONSES = np.random.default_rng(0).poisson(5, (3, 12)).astype(float)


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "cache", tmp_path)
    write_image_index(write_images(tmp_path / "images", 12), tmp_path / "images.npz", workspace)
    return workspace


def write_session_file(workspace, name, responses):
    directory = workspace.project_directory
    np.save(directory / f"{name}.npy", responses)
    read_session(
        name=name,
        response_file=directory / f"{name}.npy",
        options=ResponseFileOptions(),
        images=directory / "images.npz",
        download=None,
        responses=directory / f"{name}.npz",
        workspace=workspace,
    )
    return directory / f"{name}.npz"


def create_recordings(workspace, neuron_identity):
    """Split two sessions of the same images, whose baselines differ by 4."""
    split = workspace.project_directory / "split.json"
    splits.split_sessions(
        fit="lab",
        roles=["test", "test"],
        neuron_identity=neuron_identity,
        scheme="folds",
        fold_count=2,
        seed=0,
        responses=[
            write_session_file(workspace, "a", RESPONSES),
            write_session_file(workspace, "b", RESPONSES + 4),
        ],
        split=split,
        workspace=workspace,
    )
    return splits.Recordings(split, workspace)


def test_description_states_the_assumed_axes_and_order(workspace):
    session = RecordedSession(write_session_file(workspace, "a", RESPONSES), workspace)
    assert "3 neurons x 12 images (assumed" in session.describe()
    assert "natural sort order of their names: image_1.png, image_2.png" in session.describe()


def test_limit_counts_an_image_once_across_sessions(workspace, monkeypatch):
    monkeypatch.setattr(splits, "MAX_RESPONSES", 12 * 6)
    assert len(create_recordings(workspace, "different").neurons) == 6
    monkeypatch.setattr(splits, "MAX_RESPONSES", 12 * 6 - 1)
    with pytest.raises(InputError, match="12 images x 6 neurons"):
        create_recordings(workspace, "different")


@pytest.mark.parametrize(
    ("neuron_identity", "options", "expected_offsets"),
    [("same", {}, [-2, 2]), ("same", {"loss": "poisson"}, [-4, 0]), ("different", {}, [0, 0])],
)
def test_offsets_use_only_training_rows(workspace, neuron_identity, options, expected_offsets):
    recordings = create_recordings(workspace, neuron_identity)
    recordings.sessions["b"].means[6:] += 100
    readout = ReadoutConfig(type="factorised", options=options)
    offsets = compute_session_offsets(recordings, readout, dict.fromkeys("ab", np.arange(6)))
    assert_allclose(np.column_stack([offsets["a"], offsets["b"]]), [expected_offsets] * 3)


def test_session_with_too_few_images_is_rejected_with_the_minimum(workspace):
    responses = RESPONSES.copy()
    responses[:, 9:] = np.nan
    with pytest.raises(InputError, match=r"9 distinct images.*needs 10"):
        write_session_file(workspace, "a", responses)
