import numpy as np
import pytest
from numpy.testing import assert_allclose

from cortexfit import InputError
from cortexfit.config.search import RdmFile
from cortexfit.io.rdms.reader import read_subject_rdms
from helpers.rdm_files import CONDENSED_RDMS, IMAGE_NAMES, SQUARE_RDMS, read_rdm_file

WINDOW_OPTIONS = {"times": (50, 10), "window": (60, 80)}


@pytest.fixture
def time_resolved_path(tmp_path):
    """Five time points, at which the RDMs are scaled by 1 to 5."""
    np.save(tmp_path / "meg.npy", SQUARE_RDMS[:, None] * np.arange(1, 6)[:, None, None])
    return tmp_path / "meg.npy"


def test_rdms_in_window_are_averaged(time_resolved_path):
    rdms = read_rdm_file(time_resolved_path, **WINDOW_OPTIONS)
    assert_allclose(rdms[:, 0], 3 * CONDENSED_RDMS)


def test_time_points_are_retained_when_scores_are_averaged(time_resolved_path):
    rdms = read_rdm_file(time_resolved_path, **WINDOW_OPTIONS, time_average="scores")
    assert_allclose(rdms[:, 2], 4 * CONDENSED_RDMS)


def test_window_outside_time_range_is_rejected(time_resolved_path):
    with pytest.raises(InputError, match="runs from 0 to 4"):
        read_rdm_file(time_resolved_path, window=(60, 80))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (SQUARE_RDMS[:, :5, :5], "an RDM of 5 stimuli, but the set holds 6 images"),
        (CONDENSED_RDMS[:, :10], "an RDM of 5 stimuli, but the set holds 6 images"),
        (3 - SQUARE_RDMS, "similarities"),
        (np.arange(36.0).reshape(6, 6), "not symmetric"),
        (np.ones((2, 15)), "constant"),
    ],
)
def test_invalid_rdm_is_rejected(tmp_path, array, message):
    np.save(tmp_path / "invalid.npy", array)
    with pytest.raises(InputError, match=message):
        read_rdm_file(tmp_path / "invalid.npy")


def test_window_uses_the_times_that_the_file_stores(tmp_path):
    rdms = np.arange(1, 6)[:, None, None, None] * SQUARE_RDMS
    np.savez(tmp_path / "meg.npz", rdms=rdms, times=np.float32([-0.1, 0, 0.1, 0.2, 0.3]))
    assert_allclose(
        read_rdm_file(tmp_path / "meg.npz", window=(0.1, 0.3))[:, 0], 4 * CONDENSED_RDMS
    )


def test_window_in_seconds_is_not_applied_to_indices(time_resolved_path):
    with pytest.raises(InputError, match=r"has no times.*`times: \[FIRST, STEP\]`"):
        read_rdm_file(time_resolved_path, window=(0, 0.2))


def test_axes_option_names_a_layout_with_time_first(tmp_path):
    np.save(tmp_path / "meg.npy", [CONDENSED_RDMS, 3 * CONDENSED_RDMS])
    rdms = read_rdm_file(tmp_path / "meg.npy", axes="times subjects pairs")
    assert_allclose(rdms[:, 1], 3 * CONDENSED_RDMS)


def test_each_of_several_files_is_a_subject_over_time(tmp_path):
    paths = [tmp_path / f"sub{subject}.npy" for subject in range(3)]
    for path, rdm in zip(paths, SQUARE_RDMS, strict=True):
        np.save(path, [rdm, 3 * rdm])
    assert_allclose(read_rdm_file(paths, time_average="rdms")[:, 0], 2 * CONDENSED_RDMS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "V1"}, "`region` has no effect"),
        ({"window": (0, 0)}, "`window` has no effect"),
        ({"times": (0, 1)}, "`times` has no effect"),
        ({"time_average": "scores"}, "`time_average` has no effect"),
        ({"pair_order": "rows"}, "`pair_order` has no effect"),
        ({"key": "IT"}, "no variable or RDM named 'IT'"),
        ({"labels": "names"}, "no variable 'names'"),
        ({"select": {"task": "a"}}, "no descriptor 'task'"),
        ({"descriptors": {"who": "subject"}}, "no descriptor 'who'"),
        ({"axes": "subjects times"}, "does not match `axes"),
        ({"order": "sorted_labels"}, "has none"),
    ],
)
def test_option_that_a_file_cannot_use_is_rejected(tmp_path, options, message):
    np.save(tmp_path / "one.npy", SQUARE_RDMS[0])
    with pytest.raises(InputError, match=message):
        read_rdm_file(tmp_path / "one.npy", **options)


def test_time_axis_is_averaged_only_on_request(tmp_path):
    file = tmp_path / "meg.npy"
    rdms = np.stack([CONDENSED_RDMS, CONDENSED_RDMS**2], axis=1)
    np.save(file, rdms)

    resolved = read_subject_rdms(RdmFile(path=file, times=(-10, 20)), IMAGE_NAMES, "the set")

    assert_allclose(resolved.values, rdms)
    assert resolved.times.tolist() == [-10, 10]
    for options in ({"window": (0, 1)}, {"time_average": "rdms"}):
        averaged = read_subject_rdms(RdmFile(path=file, **options), IMAGE_NAMES, "the set")
        assert_allclose(averaged.values[:, 0], rdms.mean(axis=1))
        assert not len(averaged.times)


def test_files_of_one_subjects_runs_are_averaged(tmp_path):
    paths = [tmp_path / f"{stem}.npy" for stem in ("sub-01_run-1", "sub-01_run-2", "sub-02_run-1")]
    for path, rdm in zip(paths, CONDENSED_RDMS, strict=True):
        np.save(path, rdm)
    expected = [CONDENSED_RDMS[:2].mean(axis=0), CONDENSED_RDMS[2]]
    assert_allclose(read_rdm_file(paths)[:, 0], expected)


def test_variable_of_similarities_needs_kind(tmp_path):
    np.savez(tmp_path / "data.npz", similarity=1 - CONDENSED_RDMS)
    with pytest.raises(InputError, match="`kind: similarity`"):
        read_rdm_file(tmp_path / "data.npz")
    assert_allclose(read_rdm_file(tmp_path / "data.npz", kind="similarity")[:, 0], CONDENSED_RDMS)


def test_notes_state_the_assumed_image_and_pair_orders(tmp_path):
    np.save(tmp_path / "rdms.npy", CONDENSED_RDMS)
    rdms = read_subject_rdms(RdmFile(path=tmp_path / "rdms.npy"), IMAGE_NAMES, "the set")
    notes = "\n".join(rdms.notes)
    assert "natural order of the names is assumed: image_1.png, image_2.png" in notes
    assert "pair order assumed: the upper triangle by rows" in notes
