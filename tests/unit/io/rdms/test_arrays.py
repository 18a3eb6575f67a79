import h5py
import hdf5storage
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose
from scipy.spatial.distance import squareform

from cortexfit import InputError
from helpers.rdm_files import (
    CONDENSED_RDMS,
    PERMUTATION,
    PERMUTED_NAMES,
    PERMUTED_RDMS,
    SQUARE_RDMS,
    read_rdm_file,
)


def create_toolbox_structs():
    """Return (1 region, 3 subjects, 2 sessions) structs whose session means are `SQUARE_RDMS`."""
    structs = np.zeros((1, 3, 2), [("RDM", object), ("name", object)])
    for region, subject, session in np.ndindex(structs.shape):
        structs[region, subject, session] = (SQUARE_RDMS[subject] * (0.5 + session), "IT")
    return structs


def write_mat_73(path, variables):
    """Write MAT 7.3, with the group that MATLAB adds to a file that has contained an object."""
    hdf5storage.savemat(str(path), variables, store_python_metadata=False)
    with h5py.File(path, "a") as root:
        root.create_group("#subsystem#")["MCOS"] = [0]


WRITERS = {
    "square.npy": lambda path: np.save(path, SQUARE_RDMS),
    "condensed.npy": lambda path: np.save(path, CONDENSED_RDMS),
    "triangular.npy": lambda path: np.save(path, np.tril(SQUARE_RDMS)),
    "labelled.npz": lambda path: np.savez(
        path, rdm=PERMUTED_RDMS, stimuli_name=PERMUTED_NAMES, meta={"a": 1}
    ),
    "subjects_last.mat": lambda path: scipy.io.savemat(path, {"x": SQUARE_RDMS.transpose(1, 2, 0)}),
    "v73.mat": lambda path: hdf5storage.savemat(
        str(path), {"x": SQUARE_RDMS}, store_python_metadata=False
    ),
    "pixels.mat": lambda path: scipy.io.savemat(
        path, {"x": SQUARE_RDMS, "images": np.zeros((4, 4, 6), np.uint8)}
    ),
    "times_last.mat": lambda path: scipy.io.savemat(
        path, {"x": SQUARE_RDMS[..., None] * [0.5, 1.5]}
    ),
    "struct_v5.mat": lambda path: scipy.io.savemat(path, {"RDMs": create_toolbox_structs()}),
    "struct_v73.mat": lambda path: write_mat_73(path, {"RDMs": create_toolbox_structs()}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_array_format_matches_rdms(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_allclose(read_rdm_file(tmp_path / name).mean(axis=1), CONDENSED_RDMS)


def test_real_toolbox_sessions_are_averaged_by_subject(shared):
    path = shared / "algonauts2019/92_Image_Set/92_brainRDMs.mat"
    rdms = read_rdm_file(path, [f"{index}.jpg" for index in range(92)])
    session_rdms = scipy.io.loadmat(path)["RDMs"]["RDM"][0, 3]
    assert rdms.shape == (4, 1, 4186)
    assert_allclose(rdms[3, 0], squareform(session_rdms.mean(), checks=False), atol=1e-6)


def test_float_labels_match_zero_padded_names(tmp_path):
    scipy.io.savemat(tmp_path / "numbers.mat", {"x": PERMUTED_RDMS, "labels": PERMUTATION + 1.0})
    image_names = [f"{number:02}.png" for number in range(1, 7)]
    assert_allclose(read_rdm_file(tmp_path / "numbers.mat", image_names)[:, 0], CONDENSED_RDMS)


def test_matlab_string_array_labels_are_rejected(tmp_path):
    object_reference = np.array([0xDD000000, 2, 1, 1, 1, 1], np.uint32)
    write_mat_73(tmp_path / "strings.mat", {"x": PERMUTED_RDMS, "labels": object_reference})
    with pytest.raises(InputError, match=r"Save cellstr\(labels\)"):
        read_rdm_file(tmp_path / "strings.mat")


def write_named_structs(path, names, shape, rdms=SQUARE_RDMS):
    structs = np.zeros(len(names), [("RDM", object), ("name", object)])
    for index, name in enumerate(names):
        structs[index] = (rdms[index % 3], name)
    scipy.io.savemat(path, {"RDMs": structs.reshape(shape)})
    return path


@pytest.mark.parametrize(
    ("names", "region"),
    [
        ([f"{region} | {subject}" for region in ("V1", "IT") for subject in "abc"], "it"),
        (["V1"] * 3 + ["IT"] * 3, "IT"),
        ([""] * 6, 2),
    ],
)
def test_toolbox_regions_are_not_pooled_as_subjects(tmp_path, names, region):
    path = write_named_structs(tmp_path / "regions.mat", names, (2, 3))
    with pytest.raises(InputError, match="Set `region`"):
        read_rdm_file(path)
    assert_allclose(read_rdm_file(path, region=region)[:, 0], CONDENSED_RDMS)


def test_toolbox_model_is_chosen_by_name(tmp_path):
    path = write_named_structs(tmp_path / "models.mat", ["animacy", "shape", "V1"], (1, 3))
    assert_allclose(read_rdm_file(path, key="Shape")[0], CONDENSED_RDMS[1:2])
    assert_allclose(read_rdm_file(path, key="RDMs(3)")[0], CONDENSED_RDMS[2:])
    assert_allclose(read_rdm_file(path, descriptors={"name": "subject"})[:, 0], CONDENSED_RDMS)
    with pytest.raises(InputError, match=r"name \(animacy, shape, V1\).*`key: animacy`"):
        read_rdm_file(path)
    with pytest.raises(InputError, match="Did you mean 'shape'"):
        read_rdm_file(path, key="shap")


@pytest.mark.parametrize(
    ("stem", "key", "variable", "indices"),
    [
        ("92_behavRDMs", None, "rdms_behav_92", list(range(16))),
        ("92_modelRDMs", "HMAX", "Models", [4]),
        ("Kriegeskorte_Neuron2008_supplementalData", "mIT_674neurons", "RDMs_mIT_hIT_fig1", [0]),
    ],
)
def test_real_toolbox_files_match_scipy(shared, stem, key, variable, indices):
    path = shared / "kriegeskorte2008" / f"{stem}.mat"
    rdms = read_rdm_file(path, [f"image_{number:02}.jpg" for number in range(1, 93)], key=key)
    stored_rdms = scipy.io.loadmat(path, squeeze_me=True)[variable]["RDM"][indices]
    expected = [rdm if rdm.ndim == 1 else squareform(rdm, checks=False) for rdm in stored_rdms]
    assert_allclose(rdms[:, 0], expected)


def test_real_monkey_and_human_rdms_are_not_pooled(shared):
    path = shared / "kriegeskorte2008/Kriegeskorte_Neuron2008_supplementalData.mat"
    with pytest.raises(InputError, match="mIT_674neurons, hITvisStim_316vx"):
        read_rdm_file(path, [f"image_{number:02}.jpg" for number in range(1, 93)])


@pytest.mark.parametrize(
    ("stem", "variable", "rdm_count"),
    [
        ("92_modelRDMs", "Models", 8),
        ("Kriegeskorte_Neuron2008_supplementalData", "RDMs_mIT_hIT_fig1", 2),
    ],
)
def test_every_real_named_rdm_is_read_by_its_name(shared, stem, variable, rdm_count):
    path = shared / "kriegeskorte2008" / f"{stem}.mat"
    structs = scipy.io.loadmat(path, squeeze_me=True)[variable]
    assert len(structs) == rdm_count
    image_names = [f"image_{number:02}.jpg" for number in range(1, 93)]
    for name, rdm in zip(structs["name"], structs["RDM"], strict=True):
        expected = rdm if rdm.ndim == 1 else squareform(rdm, checks=False)
        assert_allclose(read_rdm_file(path, image_names, key=name), [[expected]])
