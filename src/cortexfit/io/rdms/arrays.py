"""RDMs in npy, npz and MAT files, including those of the MATLAB RSA toolbox and of Meadows."""

import numpy as np

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.arrays import convert_to_float_array, read_arrays
from cortexfit.io.mat_files import get_fields
from cortexfit.io.rdms.array_metadata import ArrayFile, exclude_parallel_structs
from cortexfit.io.rdms.condensed import convert_to_condensed, count_images
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.matlab_toolbox import describe_structs
from cortexfit.io.rdms.pairs import collect_pairs
from cortexfit.io.rdms.roles import ROLES, get_role, is_similarity_name

DEFAULT_KEYS = ("rdm", "rdms", "arr_0")
# Meadows saves each participant of a group as rdmutv_NAME and stimuli_NAME.
MEADOWS_PREFIX = "rdmutv_"


def read_rdm_array(source: RdmSource) -> LabelledRdms:
    """Read the RDMs that `key` names, or the only ones, with the variables that label them."""
    file = ArrayFile(source, read_arrays(source.file))
    key = source.options.key
    if key is None:
        group_keys = [name for name in file.arrays if name.startswith(MEADOWS_PREFIX)]
        if len(group_keys) > 1:
            return _read_meadows_group(file, group_keys)
        return _read_variable(file, _infer_key(file))
    if any(_has_name_prefix(key, name) for name in file.arrays):
        return _read_variable(file, key)
    return _read_named_rdm(file, key)


def _has_name_prefix(key: str, name: str) -> bool:
    return key.lower().startswith(name.lower()) and key[len(name) : len(name) + 1] in ".({"


def _infer_key(file: ArrayFile) -> str:
    """Return the only variable with one of `DEFAULT_KEYS` as its name, or with an RDM's shape."""
    options = file.source.options
    variables = [
        variable
        for variable in file.variables
        if variable.kind == "cells" or (variable.kind == "numeric" and variable.size > 1)
    ]
    rdm_keys = [
        variable.key
        for variable in variables
        if file.has_rdm_shape(variable)
        and not (variable.is_vector and get_role(variable.key, options) in ROLES)
    ]
    for keys in (
        [name for name in file.arrays if name.lower() in DEFAULT_KEYS],
        rdm_keys,
        [key for key in rdm_keys if key.lower().endswith((".samples", ".rdm", ".rdms"))],
        [] if rdm_keys else [variable.key for variable in variables],
        list(file.arrays),
    ):
        if len(keys) == 1:
            return keys[0]
    raise InputError(
        f"{file.source.file} contains {format_truncated_list(file.variables, 20) or 'no variables'}"
        ". Set `key` to the variable to read."
    )


def _read_named_rdm(file: ArrayFile, name: str) -> LabelledRdms:
    """Read the variable that holds an RDM of this name, such as one of the toolbox's models."""
    known_names = list(file.arrays)
    for variable in file.variables:
        if variable.kind != "text" or get_role(variable.key, file.source.options) != "name":
            continue
        names = file.read_strings(variable.key)
        known_names += names.ravel().tolist()
        if name.casefold() in map(str.casefold, names.flat):
            parent = variable.key.rpartition(".")[0]
            is_struct_field = parent and "rdm" in map(str.lower, get_fields(file.load(parent)))
            rdms = _read_variable(file, parent if is_struct_field else _infer_key(file))
            rdms.descriptors = {"name": names}
            rdms.rdm_name = name
            return rdms
    raise InputError(
        f"{file.source.file} has no variable or RDM named {name!r}. "
        f"{suggest_names(name, known_names, 20)}"
    )


def _read_variable(file: ArrayFile, key: str) -> LabelledRdms:
    source = file.source
    key = _find_rdm_field(file, key)
    array = convert_to_float_array(source.file, file.load(key))
    if not array.size:
        raise InputError(f"{key} in {source.file} is empty. Set `key` to a variable of RDMs.")
    # The variable of an npy file is its file name, which may name the analysis.
    is_similarity = source.file.suffix.lower() != ".npy" and is_similarity_name(key.split(".")[-1])
    if is_similarity and source.options.kind != "similarity":
        raise InputError(
            f"{source.file} has its values in the variable {key}. Add `kind: similarity`, or "
            "rename the variable if it holds dissimilarities."
        )
    other_variables = file.list_other_variables(key)
    variables = exclude_parallel_structs(key, other_variables)
    pair_labels = file.find_pair_labels(variables, array.shape)
    if pair_labels:
        label_name, labels = pair_labels
        pair_axis = array.shape.index(len(labels[0]))
        rdms = collect_pairs(source, label_name, labels, np.moveaxis(array, pair_axis, -1))
    else:
        rdms = convert_to_condensed(source, array, file.list_image_counts(variables))
        image_count = count_images(rdms.values.shape[-1])
        rdms.image_labels = file.read_image_labels(key, other_variables, image_count)
    rdms.descriptors = file.read_descriptors(variables, rdms.values.shape[:-1])
    if key.endswith(".RDM") and not source.options.axes:
        _add_toolbox_descriptors(file, key.removesuffix(".RDM"), rdms)
    if source.file.suffix.lower() != ".npy":
        rdms.notes.insert(0, f"variable {key}, of shape {array.shape}")
    return rdms


def _find_rdm_field(file: ArrayFile, key: str) -> str:
    """Return `key`, or if it is a struct, the key of its only field of RDMs."""
    fields = get_fields(file.load(key))
    if not fields:
        return key
    matches = [field for field in fields if field.lower() in DEFAULT_KEYS] or [
        variable.key[len(key) + 1 :]
        for variable in file.variables
        if _has_name_prefix(variable.key, key)
        and variable.key.count(".") == key.count(".") + 1
        and file.has_rdm_shape(variable)
    ]
    return f"{key}.{matches[0]}" if len(matches) == 1 else key


def _add_toolbox_descriptors(file: ArrayFile, struct_key: str, rdms: LabelledRdms) -> None:
    """Replace the structs' `name` descriptor with the toolbox's, unless other fields say more."""
    options = file.source.options
    structs = file.load(struct_key)
    fields = get_fields(structs)
    if np.size(structs) == 1 or any(
        get_role(field, options) in ROLES for field in fields if field != "name"
    ):
        return
    names = np.full(structs.shape, "")
    if "name" in fields:
        names = file.read_strings(f"{struct_key}.name")
    name_key = f"{struct_key}.name".lower()
    rdms.descriptors = {
        name: values for name, values in rdms.descriptors.items() if name.lower() != name_key
    }
    rdms.descriptors |= describe_structs(names)


def _read_meadows_group(file: ArrayFile, keys: list[str]) -> LabelledRdms:
    """Stack the participants of a Meadows file, each with their own order of the stimuli."""
    participants = [key.removeprefix(MEADOWS_PREFIX) for key in keys]
    parts = [_read_variable(file, key) for key in keys]
    label_keys = [f"stimuli_{participant}" for participant in participants]
    has_labels = all(key in file.arrays for key in label_keys)
    if not has_labels or any(part.values.size != parts[0].values.shape[-1] for part in parts):
        raise InputError(
            f"{file.source.file} has {format_truncated_list(keys)}, without one RDM of equal size "
            "and a variable stimuli_NAME for each. Set `key` to one of them."
        )
    return LabelledRdms(
        np.stack([part.values.ravel() for part in parts]),
        {"stimuli_NAME": np.stack([file.read_strings(key).ravel() for key in label_keys])},
        {"participant": np.array(participants)},
        notes=[f"variables {MEADOWS_PREFIX}NAME", *parts[0].notes[1:]],
    )
