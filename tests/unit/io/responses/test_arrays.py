import os

import hdf5storage
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from cortexfit import InputError
from cortexfit.io import arrays
from helpers.matlab import create_cells
from helpers.response_files import (
    COUNTS,
    IMAGE_NAMES,
    TRIAL_COUNTS,
    TRIAL_IMAGE_NAMES,
    WINDOW,
    assert_file_matches_counts,
    read_response_file,
)

WRITERS = {
    "counts.npy": lambda path: np.save(path, COUNTS),
    "transposed.npz": lambda path: np.savez(path, responses=COUNTS.transpose(2, 1, 0), other=[1]),
    "v5.mat": lambda path: scipy.io.savemat(path, {"spikes": COUNTS}),
    "v73.mat": lambda path: hdf5storage.savemat(str(path), {"spikes": COUNTS}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_array_format_matches_counts(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_file_matches_counts(tmp_path / name)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((12, 12), "two axes could be the 12 images"),
        ((4, 12, 5), "either other axis could be the repeats"),
        ((4, 11), r"\(4, 11\), but stimuli holds 12 images"),
    ],
)
def test_unidentifiable_axes_are_rejected(tmp_path, shape, message):
    np.save(tmp_path / "counts.npy", np.random.default_rng(0).poisson(3, shape))
    with pytest.raises(InputError, match=message):
        read_response_file(tmp_path / "counts.npy")


@pytest.mark.parametrize(
    ("name", "save"), [("a.npy", np.save), ("a.npz", np.savez), ("a.mat", np.save)]
)
def test_pickled_objects_are_not_loaded(tmp_path, name, save):
    marker_directory = tmp_path / "unpickled"

    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(marker_directory),)

    with (tmp_path / name).open("wb") as stream:
        save(stream, np.array([DirectoryCreator()]))
    with pytest.raises(InputError, match="Cannot read"):
        read_response_file(tmp_path / name)
    assert not marker_directory.exists()


@pytest.mark.parametrize("name", ["counts.npy", "transposed.npz", "v73.mat"])
def test_array_over_value_limit_is_rejected(tmp_path, monkeypatch, name):
    monkeypatch.setattr(arrays, "MAX_VALUES", 100)
    WRITERS[name](tmp_path / name)
    with pytest.raises(InputError, match="over 100 values"):
        read_response_file(tmp_path / name)


@pytest.mark.parametrize("transpose", [False, True])
def test_cells_with_unequal_repeats_match_counts(tmp_path, transpose):
    matrices = [counts[:, np.isfinite(counts[0])] for counts in COUNTS.transpose(1, 0, 2)]
    cells = create_cells([matrix.T if transpose else matrix for matrix in matrices])
    scipy.io.savemat(tmp_path / "cells.mat", {"session": {"spikes": cells, "area": "V4"}})
    assert_file_matches_counts(tmp_path / "cells.mat", key="session.spikes")


def test_sparse_matrix_is_read(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"spikes": scipy.sparse.csc_matrix(COUNTS[:, :, 0])})
    assert read_response_file(tmp_path / "a.mat").values.tolist() == COUNTS[:, :, 0].T.tolist()


def test_element_of_struct_array_uses_labels_of_that_element(tmp_path):
    names = np.array(IMAGE_NAMES, object)
    sessions = np.array(
        [(COUNTS + 1, names), (COUNTS[:, ::-1], names[::-1])],
        [("spikes", object), ("images", object)],
    )
    scipy.io.savemat(tmp_path / "a.mat", {"sessions": sessions})
    assert_file_matches_counts(tmp_path / "a.mat", key="sessions(2).spikes")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"conds": list("abcdefghijkl")}, "may label its images in 'conds'"),
        ({"order": np.arange(100, 112)}, "may label its images in 'order'"),
        ({"images": np.array(IMAGE_NAMES, object)}, "pickle"),
        ({"ids": [1, 2, 3, 4]}, "its images or its neurons"),
        ({"images": IMAGE_NAMES[:7]}, r"labels in images \(7\)"),
    ],
)
def test_unusable_labels_are_rejected_unless_joined_by_position(tmp_path, labels, message):
    np.savez(tmp_path / "a.npz", responses=COUNTS, **labels)
    with pytest.raises(InputError, match=message):
        read_response_file(tmp_path / "a.npz")
    assert_file_matches_counts(tmp_path / "a.npz", stimulus_column="position")


def test_matrix_of_flags_marks_failed_repeats(tmp_path):
    responses = np.nan_to_num(COUNTS, nan=99)
    np.savez(tmp_path / "a.npz", responses=responses, valid=np.isfinite(COUNTS[0]))
    assert_file_matches_counts(tmp_path / "a.npz", axes="neurons images repeats")


def test_time_axis_is_averaged_in_window(tmp_path):
    values = np.stack([COUNTS + 50, COUNTS - 1, COUNTS + 1, COUNTS + 70, COUNTS], axis=-1)
    np.save(tmp_path / "a.npy", values)
    axes = "neurons images repeats times"
    with pytest.raises(InputError, match="Set `times`"):
        read_response_file(tmp_path / "a.npy", axes=axes, window=WINDOW)
    assert_file_matches_counts(tmp_path / "a.npy", axes=axes, window=WINDOW, times=(0, 0.25))
    np.savez(tmp_path / "a.npz", responses=values, time=[0, 50, 100, 150, 200])
    assert_file_matches_counts(tmp_path / "a.npz", window=WINDOW)


def test_time_course_is_not_inferred_as_repeats(tmp_path):
    rng = np.random.default_rng(0)
    tuning = rng.gamma(2, 4, (8, 12, 1))
    envelope = 0.3 + np.exp(-(((np.arange(60) - 20) / 10) ** 2))
    np.save(tmp_path / "time.npy", rng.poisson(tuning * envelope))
    np.save(tmp_path / "repeats.npy", rng.poisson(tuning * np.ones(60)))
    with pytest.raises(InputError, match="repeats, or time"):
        read_response_file(tmp_path / "time.npy")
    assert "60 repeats (assumed" in read_response_file(tmp_path / "repeats.npy").notes[0]


def test_matrix_of_cells_is_padded_along_the_stated_repeats(tmp_path):
    cells = create_cells([repeats[np.isfinite(repeats)] for repeats in COUNTS.reshape(-1, 3)])
    scipy.io.savemat(tmp_path / "cells.mat", {"spikes": cells.reshape(4, 12)})
    assert_file_matches_counts(tmp_path / "cells.mat", axes="neurons images repeats")


@pytest.mark.parametrize(
    "labels", [{"objects": list("lkjihgfedcba")}, {"sequence": np.arange(12)[::-1]}], ids=str
)
def test_unrecognised_labels_beside_repeats_are_rejected(tmp_path, labels):
    np.savez(tmp_path / "day.npz", responses=COUNTS, **labels)
    with pytest.raises(InputError, match="may label its images"):
        read_response_file(tmp_path / "day.npz")


def test_cells_of_spike_times_are_not_read_as_repeats(tmp_path):
    cells = np.array([np.linspace(0.05, 0.3, 2 + index) for index in range(12)], object)
    scipy.io.savemat(tmp_path / "day.mat", {"spikes": cells})
    with pytest.raises(InputError, match="may be spike times"):
        read_response_file(tmp_path / "day.mat")


def test_cell_array_with_a_struct_for_each_trial_matches_counts(tmp_path):
    trials = [
        {"image": name, "counts": counts}
        for name, counts in zip(TRIAL_IMAGE_NAMES, TRIAL_COUNTS, strict=True)
    ]
    scipy.io.savemat(tmp_path / "day.mat", {"trials": np.array(trials, object)})
    assert_file_matches_counts(tmp_path / "day.mat")


def test_trials_of_other_sessions_are_not_pooled(tmp_path):
    sessions = np.resize(["monday", "tuesday"], len(TRIAL_IMAGE_NAMES))
    np.savez(tmp_path / "a.npz", responses=TRIAL_COUNTS, image=TRIAL_IMAGE_NAMES, session=sessions)

    with pytest.raises(InputError, match="contains sessions monday, tuesday, but not"):
        read_response_file(tmp_path / "a.npz")
