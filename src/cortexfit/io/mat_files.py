"""Reading MAT files, with cell arrays as object arrays and structs as structured arrays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

# MAT metadata entries, such as __header__ and #subsystem#.
_MAT_METADATA_PREFIXES = ("__", "#")
# The first element of a string array or table in MAT 7.3. Only MATLAB can decode the rest.
_MATLAB_OBJECT_MARKER = 0xDD000000


def read_mat_variables(file: Path) -> dict[str, Any]:
    """Return the variables of a MAT file of version 5 or 7.3, by name."""
    import hdf5storage
    from scipy.sparse import csc_array

    class SparseMarshaller(hdf5storage.marshallers.NumpyScalarArrayMarshaller):
        """Adds the sparse matrices of MAT 7.3, which hdf5storage reads without their row count."""

        def read(self, f: Any, dsetgrp: Any, attributes: Any) -> Any:
            row_count = attributes["MATLAB_sparse"]
            if row_count is None:
                return super().read(f, dsetgrp, attributes)
            # An all-zero matrix has only its column offsets.
            parts = [np.asarray(dsetgrp.get(name, [])) for name in ("data", "ir", "jc")]
            matrix = csc_array(tuple(parts), shape=(int(row_count), len(parts[2]) - 1))
            matrix.check_format()
            return matrix

    marshallers = hdf5storage.MarshallerCollection(priority=("user", "builtin", "plugin"))
    marshallers.add_marshaller(SparseMarshaller())
    variables = hdf5storage.loadmat(str(file), appendmat=False, marshaller_collection=marshallers)
    return {
        name: _convert_to_structs(value)
        for name, value in variables.items()
        if not name.startswith(_MAT_METADATA_PREFIXES)
    }


def is_cell_array(value: Any) -> bool:
    """Test whether a value is a cell array, or a field of a struct array."""
    return isinstance(value, np.ndarray) and value.dtype == object


def get_fields(value: Any) -> tuple[str, ...]:
    """Return the field names of a struct array, or () for any other value."""
    if is_matlab_object(value):
        return ()
    return getattr(getattr(value, "dtype", None), "names", None) or ()


def get_field(structs: Any, field: str) -> Any:
    """Return a field of a single struct, or a cell array of that field of every struct."""
    if isinstance(structs, np.void):
        return structs[field]
    cells = np.empty(structs.shape, object)
    for index in np.ndindex(structs.shape):
        cells[index] = structs[index][field]
    return cells.item() if cells.size == 1 else cells


def is_matlab_object(value: Any) -> bool:
    """Test for a MATLAB object, such as a string array or a table, which cannot be decoded."""
    if type(value).__name__ in ("MatlabOpaque", "MatlabFunction"):  # SciPy's classes, for MAT 5
        return True
    is_uint32 = isinstance(value, np.ndarray) and value.dtype == np.uint32 and value.size > 0
    return bool(is_uint32 and value.flat[0] == _MATLAB_OBJECT_MARKER)


def _convert_to_structs(value: Any) -> Any:
    """Convert cell arrays of structs to struct arrays, at any depth.

    The dictionaries, lists and tuples that hdf5storage restores are converted to the structs and
    cell arrays that MATLAB sees in the same file.
    """
    if isinstance(value, Mapping):
        record = {str(name): _convert_to_structs(field) for name, field in value.items()}
        return _create_structs([record], (1,))
    if isinstance(value, list | tuple):
        value = np.fromiter(value, object, len(value))
    if value is None:
        return np.empty(0)
    if not isinstance(value, np.ndarray) or not value.dtype.hasobject or is_matlab_object(value):
        return value
    for cells in [value[field] for field in get_fields(value)] or [value]:
        if is_cell_array(cells):
            for index in np.ndindex(cells.shape):
                cells[index] = _convert_to_structs(cells[index])
    are_structs = (get_fields(cell) and cell.size == 1 for cell in value.flat)
    if not is_cell_array(value) or not value.size or not all(are_structs):
        return value
    records = [{name: get_field(cell, name) for name in get_fields(cell)} for cell in value.flat]
    return _create_structs(records, value.shape)


def _create_structs(records: list[dict[str, Any]], shape: tuple[int, ...]) -> np.ndarray:
    """Create a struct array with the fields of all `records`. An absent field is empty."""
    fields = dict.fromkeys(name for record in records for name in record)
    structs = np.empty(len(records), [(name, object) for name in fields])
    for index, record in enumerate(records):
        for name in fields:
            structs[name][index] = record.get(name, np.empty(0))
    return structs.reshape(shape)
