"""Reading arrays and labels from users' npy, npz and MAT files. Nothing is unpickled.

A key names a variable, or a part of one in MATLAB's syntax: `session.spikes`, `RDMs{2}` or
`subjects(3).rdm`. Indices start at 1. A field of a struct array is read as a cell array, and a cell
array of structs is read as a struct array.
"""

import re
from collections.abc import Iterator, Mapping
from math import prod
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.mat_files import (
    get_field,
    get_fields,
    is_cell_array,
    is_matlab_object,
    read_mat_variables,
)
from cortexfit.io.read_errors import wrap_read_errors

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
MAX_VALUES = 500_000_000

_REMEDY = "Save it again, with plain numeric arrays."
_NUMERIC_DTYPE_KINDS = "biuf"
_TEXT_DTYPE_KINDS = "SU"
_BYTES_PER_VALUE = 8
_KEY_PART = re.compile(r"[({]\s*(?P<index>\d+)\s*[)}]|(?P<name>[^.({]+)")

VariableKind = Literal["numeric", "text", "cells", "unreadable"]


class Variable(NamedTuple):
    """A variable, or a field of a struct.

    Attributes
    ----------
    key : str
        The dotted key that `choose_array` and `read_labels` accept.
    kind : {"numeric", "text", "cells", "unreadable"}
        A cell array of strings is "text", and one of single numbers is "numeric". Any other is
        "cells". Pickles and MATLAB objects (`string`, `table`, `categorical`) are "unreadable".
    shape : tuple of int
        For text and cells, it counts the strings or cells. A MAT array has at least 2 dimensions.
    """

    key: str
    kind: VariableKind
    shape: tuple[int, ...]

    @property
    def name(self) -> str:
        """The last part of `key`, in lower case."""
        return self.key.rpartition(".")[2].lower()

    @property
    def size(self) -> int:
        """The number of elements."""
        return prod(self.shape)

    @property
    def is_vector(self) -> bool:
        """Whether at most one axis is longer than 1."""
        return sum(length > 1 for length in self.shape) <= 1

    def __str__(self) -> str:
        if self.kind == "unreadable":
            return f"{self.key} (unreadable)"
        return f"{self.key} ({' x '.join(map(str, self.shape or (1,)))} {self.kind})"


def read_arrays(file: Path) -> Mapping[str, Any]:
    """Return the variables of an npy, npz or MAT (version 5 or 7.3) file, by name.

    The array of an npy file is named after the file's stem. An npz file is loaded lazily, so
    access its variables with `choose_array`.
    """
    with wrap_read_errors(file, _REMEDY):
        if file.suffix.lower() == ".mat":
            return read_mat_variables(file)
        contents = np.load(file, allow_pickle=False)
        if isinstance(contents, np.ndarray):
            return {file.stem: contents}
        return contents


def list_variables(file: Path, arrays: Mapping[str, Any]) -> list[Variable]:
    """List the variables in the result of `read_arrays`, with structs replaced by their fields."""
    with wrap_read_errors(file, _REMEDY):
        if isinstance(arrays, np.lib.npyio.NpzFile):
            return [_describe_npz_member(arrays, name) for name in arrays.files]
        return [variable for name in arrays for variable in _describe_value(name, arrays[name])]


def choose_array(file: Path, arrays: Mapping[str, Any], key: str) -> Any:
    """Select and load one variable, or a part of one.

    Parameters
    ----------
    file : Path
        For error messages.
    arrays : mapping
        The result of `read_arrays`.
    key : str
        See the module's docstring. A name with no exact match is matched case-insensitively.

    Returns
    -------
    array
        Numbers, text, a sparse matrix, a cell array (dtype object) or a struct array. Pass it to
        `convert_to_float_array` or `unpack_cells`.
    """
    if key in arrays:
        return _load_variable(file, arrays, key)
    name_match = _KEY_PART.match(key)
    name = _match_name(file, "variable", name_match[0] if name_match else key, arrays)
    value = _load_variable(file, arrays, name)
    for part in _KEY_PART.finditer(key, len(name)):
        parent = f"{key[: part.start()].rstrip('.')} in {file}"
        if part["index"]:
            value = _get_element(parent, value, int(part["index"]))
        else:
            value = get_field(value, _match_name(parent, "field", part["name"], get_fields(value)))
    return value


def infer_key(file: Path, arrays: Mapping[str, Any], default_keys: tuple[str, ...]) -> str:
    """Return the key of the data in a file, or raise an InputError that lists its variables.

    This is the only variable or field whose lower-case name is in `default_keys`, or else the only
    one that holds more than a single number.
    """
    variables = list_variables(file, arrays)
    data_variables = [variable for variable in variables if variable.kind != "text"]
    candidates = (
        [name for name in arrays if name.lower() in default_keys]
        or [variable.key for variable in data_variables if variable.name in default_keys]
        or [variable.key for variable in data_variables if variable.size != 1]
        or [variable.key for variable in variables]
    )
    if len(candidates) != 1:
        raise InputError(
            f"{file} contains {format_truncated_list(variables, 20) or 'no variables'}. "
            "Set `key` to the variable to read."
        )
    return candidates[0]


def convert_to_float_array(file: Path, array: Any) -> np.ndarray:
    """Load an array-like from `file` as float64. It must be numeric, with no infinite values.

    A sparse matrix becomes dense. The cells of a cell array must have one shape, and are stacked:
    the result has the cell array's axes and then the cells' axes, without those of length 1.
    """
    _check_value_count(file, prod(np.shape(array)))  # before a lazy or sparse array is expanded
    with wrap_read_errors(file, _REMEDY):
        array = array.toarray() if _is_sparse(array) else np.asanyarray(array)
        if is_matlab_object(array):
            raise InputError(f"{file} holds a MATLAB object, such as a table. {_REMEDY}")
        if get_fields(array):
            raise InputError(
                f"{file} holds a struct with the fields "
                f"{format_truncated_list(get_fields(array), 20)}. "
                "Set `key` to VARIABLE.FIELD."
            )
        if is_cell_array(array):
            return _stack_cells(file, array)
        if array.dtype.kind not in _NUMERIC_DTYPE_KINDS:
            raise InputError(f"{file} has dtype {array.dtype}; expected numbers. {_REMEDY}")
        values = np.asarray(array, float)
        if np.isinf(values).any():
            raise InputError(f"{file} contains infinite values. Use NaN for missing values.")
    return values


def unpack_cells(file: Path, cells: np.ndarray) -> list[np.ndarray]:
    """Return each cell as a float array of its own shape, in row-major order of the cells."""
    return [convert_to_float_array(file, cell) for cell in cells.flat]


def read_labels(file: Path, arrays: Mapping[str, Any], key: str) -> list[str]:
    """Read text or numbers, such as image names or ids, as strings in row-major order.

    Raises
    ------
    InputError
        If the variable is a pickle or a MATLAB object.
    """
    if Variable(key, "unreadable", ()) in list_variables(file, arrays):
        if file.suffix.lower() == ".mat":
            raise InputError(f"{file} stores {key} as a MATLAB object. Save cellstr({key}).")
        raise InputError(
            f"{file} stores {key} as a pickle, which is never loaded. Save np.array({key}, str)."
        )
    return decode_labels(choose_array(file, arrays, key))


def decode_labels(values: Any) -> list[str]:
    """Convert numbers, bytes, strings or cells of them to a flat list. 7.0 becomes "7"."""
    array = np.asarray(values)
    if array.dtype.kind in "iuSU":  # Python's scalars are much faster to convert
        return list(map(_decode_scalar, array.ravel().tolist()))
    return list(map(_decode_label, array.flat))


def _decode_label(value: Any) -> str:
    # A MATLAB cell wraps its string in an array, which is empty for an empty string.
    elements = np.ravel(value)
    if not len(elements):
        return ""
    label = elements[0]
    return _decode_label(label) if isinstance(label, np.ndarray) else _decode_scalar(label)


def _decode_scalar(label: Any) -> str:
    if isinstance(label, np.floating):
        return str(label).removesuffix(".0")
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    return text.rstrip()  # the rows of a char matrix are padded with spaces


def _load_variable(file: Path, arrays: Mapping[str, Any], name: str) -> Any:
    with wrap_read_errors(file, _REMEDY):
        if isinstance(arrays, np.lib.npyio.NpzFile) and arrays.zip:
            member = arrays.zip.infolist()[arrays.files.index(name)]
            _check_value_count(file, member.file_size // _BYTES_PER_VALUE)
        return arrays[name]


def _match_name(parent: object, noun: str, name: str, known_names: Any) -> str:
    """Return the known name that equals `name`, or its only case-insensitive match."""
    if name in known_names:
        return name
    matches = [known_name for known_name in known_names if known_name.lower() == name.lower()]
    if len(matches) != 1:
        raise InputError(f"{parent} has no {noun} {name!r}. {suggest_names(name, known_names)}")
    return matches[0]


def _get_element(parent: str, value: Any, number: int) -> Any:
    """Return a cell or a struct by MATLAB's linear index, which is column-major and from 1."""
    if not (is_cell_array(value) or get_fields(value)):
        raise InputError(f"{parent} is not a cell or struct array. Remove the index from `key`.")
    elements = np.ravel(value, order="F")
    if not 1 <= number <= len(elements):
        raise InputError(f"{parent} has no element {number}. Use 1 to {len(elements)} in `key`.")
    return elements[number - 1]


def _stack_cells(file: Path, cells: np.ndarray) -> np.ndarray:
    values = [np.squeeze(value) for value in unpack_cells(file, cells)]
    shapes = dict.fromkeys(value.shape for value in values)
    if len(shapes) != 1:
        raise InputError(
            f"{file} has cells of different shapes: {format_truncated_list(shapes) or 'none'}. "
            "Pad them with NaN, or select one with a `key` such as NAME{1}."
        )
    return np.reshape(values, np.squeeze(cells).shape + values[0].shape)


def _describe_value(key: str, value: Any) -> Iterator[Variable]:
    fields = get_fields(value)
    for field in fields:
        yield from _describe_value(f"{key}.{field}", get_field(value, field))
    if not fields:
        kind = _classify_value(value)
        yield Variable(key, kind, () if kind == "unreadable" else np.shape(value))


def _classify_value(value: Any) -> VariableKind:
    if is_matlab_object(value):
        return "unreadable"
    if not is_cell_array(value):
        return _classify_dtype(value.dtype if _is_sparse(value) else np.asarray(value).dtype)
    filled_cells = [cell for cell in value.flat if prod(np.shape(cell)) or is_matlab_object(cell)]
    kinds = {"cells" if get_fields(cell) else _classify_value(cell) for cell in filled_cells}
    if "unreadable" in kinds:
        return "unreadable"
    if "cells" in kinds or any(prod(np.shape(cell)) > 1 for cell in filled_cells):
        return "cells"
    return "text" if "text" in kinds else "numeric"


def _classify_dtype(dtype: np.dtype) -> VariableKind:
    if dtype.kind in _TEXT_DTYPE_KINDS:
        return "text"
    return "unreadable" if dtype.hasobject else "numeric"


def _describe_npz_member(archive: Any, name: str) -> Variable:
    """Describe an array from its header, without loading it."""
    with archive.zip.open(archive.zip.infolist()[archive.files.index(name)]) as stream:
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    kind = _classify_dtype(dtype)
    return Variable(name, kind, () if kind == "unreadable" else shape)


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "toarray")


def _check_value_count(file: Path, value_count: int) -> None:
    if value_count > MAX_VALUES:
        raise InputError(f"{file} contains over {MAX_VALUES:,} values. Split it, or average it.")
