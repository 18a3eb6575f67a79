"""Reading the variables of an npz or MAT file that may label the axes of its responses."""

from collections.abc import Mapping
from typing import Any

from cortexfit.io.arrays import Variable, choose_array, list_variables, read_labels
from cortexfit.io.responses.column_names import (
    FAILURE_COLUMNS,
    VALIDITY_COLUMNS,
    is_stimulus_name,
)
from cortexfit.io.responses.labelled import Columns, convert_to_strings, find_columns
from cortexfit.io.responses.recording import ResponseSource


def read_metadata(
    source: ResponseSource, arrays: Mapping[str, Any], key: str, axis_lengths: set[int]
) -> Columns:
    """Read the vectors and matrices that may describe the variable `key`.

    Parameters
    ----------
    source : ResponseSource
    arrays : mapping
        The result of `read_arrays`.
    key : str
        The responses. The fields of its own struct hide others that have the same name.
    axis_lengths : set of int
        The lengths of its axes.

    Returns
    -------
    dict of str to 1-D or 2-D array of str
        By dotted key.
    """
    struct_key = key.rpartition(".")[0]
    variables = list_variables(source.file, arrays)
    variables = [variable for variable in variables if variable.key.lower() != key.lower()]
    siblings = [
        variable
        for variable in variables
        if variable.key.rpartition(".")[0].lower() == struct_key.lower()
    ]
    sibling_names = {variable.name for variable in siblings}
    metadata = {}
    for variable in variables:
        is_requested = variable.key == source.options.stimulus_column
        is_hidden = variable.name in sibling_names and variable not in siblings
        if is_requested or (not is_hidden and _is_metadata(variable, source, axis_lengths)):
            labels = convert_to_strings(read_labels(source.file, arrays, variable.key))
            metadata[variable.key] = labels.reshape(-1 if variable.is_vector else variable.shape)
    # One element of a struct array, as in `sessions(2).spikes`, has its own fields.
    if struct_key.endswith((")", "}")):
        struct = {"struct": choose_array(source.file, arrays, struct_key)}
        metadata = {name: cells for name, cells in metadata.items() if "." not in name}
        metadata |= read_metadata(source, struct, f"struct.{get_field_name(key)}", axis_lengths)
    return metadata


def get_field_name(key: str) -> str:
    """Return the last part of a dotted key."""
    return key.rpartition(".")[2]


def _is_metadata(variable: Variable, source: ResponseSource, axis_lengths: set[int]) -> bool:
    name = get_field_name(variable.key)
    if variable.kind == "unreadable":
        # Labels that cannot be read must not be ignored. `read_labels` raises, with the remedy.
        return is_stimulus_name(name) and not source.options.stimulus_column
    if variable.kind == "cells" or variable.size < 2:
        return False
    if variable.is_vector:
        return variable.kind == "text" or variable.size in axis_lengths
    if len(variable.shape) > 2 or not axis_lengths.issuperset(variable.shape):
        return False
    flag_names = (*FAILURE_COLUMNS, *VALIDITY_COLUMNS, source.options.failed_column or "")
    return is_stimulus_name(name) or bool(find_columns([name], flag_names))
