import h5py
import hdf5storage
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat
from scipy.sparse import csc_array

from cortexfit import InputError
from cortexfit.io.arrays import (
    choose_array,
    convert_to_float_array,
    infer_key,
    list_variables,
    read_arrays,
    read_labels,
    unpack_cells,
)
from helpers.matlab import create_cells

MATRIX = np.arange(6.0).reshape(2, 3)


@pytest.fixture(params=["5", "7.3"])
def write_mat(request, tmp_path):
    def write(**variables):
        path = tmp_path / "data.mat"
        if request.param == "5":
            savemat(path, variables)
        else:
            hdf5storage.savemat(str(path), variables, store_python_metadata=False)
        return path

    return write


def read_numbers(path, key=None, default_keys=()):
    arrays = read_arrays(path)
    key = key or infer_key(path, arrays, default_keys)
    return convert_to_float_array(path, choose_array(path, arrays, key))


def test_object_array_is_rejected(tmp_path):
    path = tmp_path / "objects.npz"
    np.savez(path, rdm=np.array([{"a": 1}]))
    with pytest.raises(InputError, match="plain numeric"):
        read_numbers(path)


def test_dotted_key_reads_a_nested_field(write_mat):
    path = write_mat(session={"data": {"spikes": MATRIX, "rates": -MATRIX}, "area": "V4"})
    assert_array_equal(read_numbers(path, "session.data.spikes"), MATRIX)
    assert_array_equal(read_numbers(path, "Session.Data.RATES"), -MATRIX)
    assert_array_equal(read_numbers(path, default_keys=("rates",)), -MATRIX)


def test_only_numeric_field_needs_no_key(write_mat):
    path = write_mat(session={"spikes": MATRIX, "area": "V4", "rate": 1000.0})
    assert_array_equal(read_numbers(path), MATRIX)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (None, r"session\.spikes \(2 x 3 numeric\).*Set `key`"),
        ("session", r"struct with the fields .*spikes.*VARIABLE\.FIELD"),
        ("session.spike", r"session in .* has no field 'spike'\. Did you mean 'spikes'"),
        ("sesion.spikes", r"no variable 'sesion'\. Did you mean 'session'"),
        ("session.spikes{1}", "not a cell or struct array"),
        ("session(2).spikes", "no element 2"),
    ],
)
def test_invalid_key_is_rejected_with_the_alternatives(write_mat, key, message):
    path = write_mat(session={"spikes": MATRIX, "rates": MATRIX})
    with pytest.raises(InputError, match=message):
        read_numbers(path, key)


def test_cells_are_stacked_or_indexed(write_mat):
    path = write_mat(cells=create_cells([MATRIX, 2 * MATRIX]))
    assert_array_equal(read_numbers(path), [MATRIX, 2 * MATRIX])
    assert_array_equal(read_numbers(path, "cells{2}"), 2 * MATRIX)


def test_ragged_cells_are_unpacked_but_not_stacked(write_mat):
    path = write_mat(cells=create_cells([MATRIX, MATRIX[:, :2]]))
    cells = unpack_cells(path, choose_array(path, read_arrays(path), "cells"))
    assert [cell.tolist() for cell in cells] == [MATRIX.tolist(), MATRIX[:, :2].tolist()]
    with pytest.raises(InputError, match=r"different shapes: \(2, 3\), \(2, 2\)"):
        read_numbers(path)


def test_field_of_a_struct_array_is_read_as_cells(write_mat):
    structs = np.zeros((1, 2), [("counts", "O"), ("image", "O")])
    structs[0, 0] = (MATRIX, "a.png")
    structs[0, 1] = (2 * MATRIX, "bb.png")
    path = write_mat(trials=structs)
    assert_array_equal(read_numbers(path, "trials.counts"), [MATRIX, 2 * MATRIX])
    assert_array_equal(read_numbers(path, "trials(2).counts"), 2 * MATRIX)
    assert read_labels(path, read_arrays(path), "trials.image") == ["a.png", "bb.png"]


def test_sparse_matrix_of_version_5_becomes_dense(tmp_path):
    path = tmp_path / "sparse.mat"
    savemat(path, {"spikes": csc_array(MATRIX)})
    assert_array_equal(read_numbers(path), MATRIX)


@pytest.mark.parametrize("key", ["spikes", "session.spikes"])
def test_sparse_matrix_of_version_7_3_keeps_its_trailing_zero_rows(tmp_path, key):
    path = tmp_path / "sparse.mat"
    hdf5storage.savemat(str(path), {"session": {"rate": 1.0}}, store_python_metadata=False)
    with h5py.File(path, "a") as root:
        group = root.create_group(key.replace(".", "/"))
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(3))
        group.update(data=[5.0, 7.0], ir=np.uint64([1, 0]), jc=np.uint64([0, 1, 2]))
    assert_array_equal(read_numbers(path, key), [[0, 7], [5, 0], [0, 0]])


def test_variables_are_listed_with_their_kinds_and_sizes(write_mat):
    path = write_mat(
        data={"names": create_cells(["a", "", "ccc"]), "ids": np.array([7.0, 8.5]), "note": "mine"},
        cells=create_cells([MATRIX, MATRIX]),
    )
    arrays = read_arrays(path)
    assert {(v.key, v.kind, v.size) for v in list_variables(path, arrays)} == {
        ("data.names", "text", 3),
        ("data.ids", "numeric", 2),
        ("data.note", "text", 1),
        ("cells", "cells", 2),
    }
    assert read_labels(path, arrays, "data.names") == ["a", "", "ccc"]
    assert read_labels(path, arrays, "data.ids") == ["7", "8.5"]


def test_pickled_labels_are_listed_but_not_loaded(tmp_path):
    path = tmp_path / "data.npz"
    np.savez(path, values=MATRIX, names=np.array(["a", "b"], object), ids=[b"x", b"y"])
    arrays = read_arrays(path)
    assert [v.kind for v in list_variables(path, arrays)] == ["numeric", "unreadable", "text"]
    assert read_labels(path, arrays, "ids") == ["x", "y"]
    with pytest.raises(InputError, match=r"np\.array\(names, str\)"):
        read_labels(path, arrays, "names")


def test_matlab_string_array_is_rejected_with_cellstr_as_the_remedy(write_mat):
    path = write_mat(names=np.uint32([0xDD000000, 2, 1, 1, 1, 1]))
    with pytest.raises(InputError, match=r"cellstr\(names\)"):
        read_labels(path, read_arrays(path), "names")


def test_dictionary_saved_by_hdf5storage_is_a_struct(tmp_path):
    path = tmp_path / "data.mat"
    session = {"spikes": np.eye(2), "images": ["b.png", "a.png"], "rig": {"name": "A", "id": None}}
    hdf5storage.savemat(str(path), {"session": session})
    arrays = read_arrays(path)
    assert_array_equal(choose_array(path, arrays, "session.spikes"), np.eye(2))
    assert read_labels(path, arrays, "session.images") == ["b.png", "a.png"]


def test_cell_array_of_structs_is_a_struct_array(tmp_path):
    path = tmp_path / "data.mat"
    cells = np.array([{"rdm": np.eye(2)}, {"rdm": 2 * np.eye(2), "note": "tired"}], object)
    savemat(path, {"subjects": cells})
    arrays = read_arrays(path)
    rdms = convert_to_float_array(path, choose_array(path, arrays, "subjects.rdm"))
    assert_array_equal(rdms, [np.eye(2), 2 * np.eye(2)])
    assert_array_equal(choose_array(path, arrays, "subjects{2}.rdm"), 2 * np.eye(2))
