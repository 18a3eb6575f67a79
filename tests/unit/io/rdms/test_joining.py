import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose
from scipy.spatial.distance import squareform

from cortexfit import InputError
from helpers.rdm_files import (
    CONDENSED_RDMS,
    IMAGE_NAMES,
    PERMUTATION,
    PERMUTED_NAMES,
    PERMUTED_RDMS,
    SQUARE_RDMS,
    read_rdm_file,
)

CONDITIONS = [f"cond_{5 * index}" for index in PERMUTATION]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rdms.npz"


@pytest.mark.parametrize("name", ["image_names", "filenames", "x"])
def test_text_variable_of_any_name_is_joined_by_name(path, name):
    np.savez(path, rdm=PERMUTED_RDMS, **{name: PERMUTED_NAMES})
    assert_allclose(read_rdm_file(path)[:, 0], CONDENSED_RDMS)


def test_images_that_a_labelled_rdm_lacks_are_missing(path):
    np.savez(path, rdm=squareform([1.0, 2, 3]), labels=["d", "a", "b"])
    rdms = read_rdm_file(path, ["a.png", "b.png", "c.png", "d.png"])
    assert_allclose(rdms[0, 0], [3, np.nan, 1, np.nan, 2, np.nan])


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"conds": CONDITIONS}, r"conds \(cond_15, .*`order: sorted_labels`"),
        ({"order": PERMUTATION}, r"labels its rows with order"),
        ({"labels": [*PERMUTED_NAMES[:5], "typo.png"]}, "not in the set: 'typo.png'"),
        ({"labels": PERMUTED_NAMES[:5]}, "5 labels in labels for an RDM of 6 images"),
        ({"labels": [*PERMUTED_NAMES[:5], "image_1"]}, "names the image image_1.png 2 times"),
        ({"labels": PERMUTED_NAMES, "files": IMAGE_NAMES}, "differently in labels, files"),
        ({"labels": np.array(PERMUTED_NAMES, object)}, "pickle"),
        ({"x": np.array(PERMUTED_NAMES, object)}, "x as a pickle.*`order`"),
    ],
)
def test_unusable_labels_are_rejected_instead_of_ignored(path, variables, message):
    np.savez(path, rdm=PERMUTED_RDMS, **variables)
    with pytest.raises(InputError, match=message):
        read_rdm_file(path)


def test_numbers_that_are_not_named_as_labels_need_the_labels_option(path):
    np.savez(path, rdm=PERMUTED_RDMS, presentation_order=PERMUTATION + 1)
    image_names = [f"{number}.png" for number in range(1, 7)]
    with pytest.raises(InputError, match="set `labels`"):
        read_rdm_file(path, image_names)
    rdms = read_rdm_file(path, image_names, labels="presentation_order")
    assert_allclose(rdms[:, 0], CONDENSED_RDMS)


def test_sorted_labels_stand_for_the_natural_order(path):
    np.savez(path, rdm=PERMUTED_RDMS, conds=CONDITIONS)
    assert_allclose(read_rdm_file(path, order="sorted_labels")[:, 0], CONDENSED_RDMS)


def test_natural_order_ignores_labels(path):
    np.savez(path, rdm=SQUARE_RDMS, conds=CONDITIONS)
    assert_allclose(read_rdm_file(path, order="natural")[:, 0], CONDENSED_RDMS)


def test_alphabetical_order_follows_sorted(path):
    image_names = [f"{number}.png" for number in (1, 2, 3, 10, 11, 20)]
    order = [image_names.index(name) for name in sorted(image_names)]
    np.savez(path, rdm=SQUARE_RDMS[:, order][:, :, order])
    assert_allclose(read_rdm_file(path, image_names, order="alphabetical")[:, 0], CONDENSED_RDMS)


def test_pairs_by_columns_follow_matlab_triu(path):
    is_upper = np.triu(np.ones((6, 6), bool), 1)
    np.savez(path, rdm=SQUARE_RDMS[0].ravel("F")[is_upper.ravel("F")])
    assert_allclose(read_rdm_file(path, pair_order="columns")[0], CONDENSED_RDMS[:1])


def test_meadows_variable_is_paired_with_labels_of_the_same_participant(tmp_path):
    variables = {
        "stimuli_p_a": IMAGE_NAMES,
        "rdmutv_p_a": CONDENSED_RDMS[0],
        "stimuli_p_b": PERMUTED_NAMES,
        "rdmutv_p_b": squareform(PERMUTED_RDMS[1]),
    }
    scipy.io.savemat(tmp_path / "group.mat", variables)
    assert_allclose(read_rdm_file(tmp_path / "group.mat", key="rdmutv_p_b")[0], CONDENSED_RDMS[1:2])


def test_cosmomvpa_targets_label_the_pairs(tmp_path):
    first, second = np.triu_indices(6, 1)
    order = np.random.default_rng(0).permutation(15)
    targets = {"targets1": second[order, None] + 1.0, "targets2": first[order, None] + 1.0}
    dataset = {"samples": CONDENSED_RDMS.T[order], "sa": targets}
    scipy.io.savemat(tmp_path / "cosmo.mat", {"ds": dataset})
    assert_allclose(read_rdm_file(tmp_path / "cosmo.mat")[:, 0], CONDENSED_RDMS)


@pytest.mark.parametrize(
    "other_struct",
    [
        {"stim": PERMUTED_NAMES, "model": SQUARE_RDMS[0]},
        {"rdm": SQUARE_RDMS, "stim": PERMUTED_NAMES},
    ],
)
def test_labels_in_another_struct_are_used(tmp_path, other_struct):
    scipy.io.savemat(tmp_path / "a.mat", {"rdm": PERMUTED_RDMS, "info": other_struct})
    assert_allclose(read_rdm_file(tmp_path / "a.mat")[:, 0], CONDENSED_RDMS)
