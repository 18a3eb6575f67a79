import numpy as np
import pytest
from numpy.testing import assert_allclose
from rsatoolbox.rdm import RDMs

from cortexfit import InputError
from helpers.rdm_files import (
    CONDENSED_RDMS,
    PERMUTATION,
    PERMUTED_NAMES,
    PERMUTED_RDMS,
    read_rdm_file,
)

PAIRED_RDMS = np.vstack([CONDENSED_RDMS, 3 * CONDENSED_RDMS])


@pytest.mark.parametrize(
    ("labels", "rdm_descriptors"),
    [(tuple(PERMUTED_NAMES), None), (PERMUTED_NAMES, {"subj": [1, 2, 3]})],
    ids=["labels_as_attribute", "labels_as_dataset"],
)
def test_rdms_are_reordered_by_pattern_descriptor(tmp_path, labels, rdm_descriptors):
    rdms = RDMs(
        PERMUTED_RDMS, pattern_descriptors={"image": labels}, rdm_descriptors=rdm_descriptors
    )
    rdms.save(str(tmp_path / "rdms.h5"), file_type="hdf5")
    assert_allclose(read_rdm_file(tmp_path / "rdms.h5")[:, 0], CONDENSED_RDMS)


@pytest.fixture
def save_rdms(tmp_path):
    def save(values, **descriptors):
        RDMs(values, rdm_descriptors=descriptors).save(str(tmp_path / "a.h5"), file_type="hdf5")
        return tmp_path / "a.h5"

    return save


@pytest.mark.parametrize("subject_name", ["subj", "sub", "participant", "subject_id"])
@pytest.mark.parametrize("other_name", ["time", "session"])
def test_subjects_are_neither_merged_nor_split(save_rdms, subject_name, other_name):
    descriptors = {subject_name: [1, 2, 3] * 2, other_name: [0, 0, 0, 1, 1, 1]}
    path = save_rdms(PAIRED_RDMS, **descriptors)
    assert_allclose(read_rdm_file(path, time_average="rdms")[:, 0], 2 * CONDENSED_RDMS)


def test_unknown_descriptor_must_be_selected_or_explained(save_rdms):
    path = save_rdms(PAIRED_RDMS, subj=[1, 2, 3] * 2, task=["a"] * 3 + ["b"] * 3)
    with pytest.raises(InputError, match=r"differ in task \(a, b\).*`select: \{task: a\}`"):
        read_rdm_file(path)
    assert_allclose(read_rdm_file(path, select={"task": "b"})[:, 0], 3 * CONDENSED_RDMS)
    rdms = read_rdm_file(path, descriptors={"task": "session"})
    assert_allclose(rdms[:, 0], 2 * CONDENSED_RDMS)


def test_repeated_times_without_subjects_are_rejected(save_rdms):
    with pytest.raises(InputError, match="names no subjects"):
        read_rdm_file(save_rdms(PAIRED_RDMS, time=[0, 0, 0, 1, 1, 1]))


def test_window_uses_the_time_descriptor(save_rdms):
    path = save_rdms(CONDENSED_RDMS, time=[0.2, -0.1, 0.1])
    expected = CONDENSED_RDMS[[2, 0]]
    assert_allclose(read_rdm_file(path, window=(0, 0.2), time_average="scores")[0], expected)


def test_noise_matrices_of_different_sizes_are_skipped(save_rdms):
    path = save_rdms(CONDENSED_RDMS, subj=[0, 1, 2], noise=[np.eye(size) for size in (2, 3, 4)])
    assert_allclose(read_rdm_file(path)[:, 0], CONDENSED_RDMS)


def test_reordered_index_is_not_taken_as_the_natural_order(tmp_path):
    rdms = RDMs(CONDENSED_RDMS)
    rdms.reorder(PERMUTATION)
    rdms.save(str(tmp_path / "a.h5"), file_type="hdf5")
    with pytest.raises(InputError, match=r"index \(3, 0, 5"):
        read_rdm_file(tmp_path / "a.h5")
    assert_allclose(read_rdm_file(tmp_path / "a.h5", order="sorted_labels")[:, 0], CONDENSED_RDMS)
