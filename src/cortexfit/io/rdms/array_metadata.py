"""Finding the variables of an npz or MAT file that label its RDMs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from cortexfit.errors import InputError
from cortexfit.io.arrays import Variable, choose_array, decode_labels, list_variables, read_labels
from cortexfit.io.rdms.condensed import is_rdm_shape
from cortexfit.io.rdms.joining import is_identifying, is_image_name_list
from cortexfit.io.rdms.labelled import RdmSource
from cortexfit.io.rdms.pairs import find_paired_names
from cortexfit.io.rdms.roles import ROLES, get_role, is_image_label_name, is_same_name, split_words
from cortexfit.io.tables import is_numeric

# SciPy's name for a MATLAB object, such as a string array, whose own name it cannot read.
_UNNAMED_OBJECT = "None"
# Pickled dictionaries of settings, such as Net2Brain's `meta`.
_METADATA_NAMES = ("meta", "metadata", "info", "params", "parameters", "config", "settings")


class ArrayFile:
    """The variables of a file, and the labels among them. `arrays` is from `read_arrays`."""

    def __init__(self, source: RdmSource, arrays: Mapping[str, Any]) -> None:
        self.source = source
        self.arrays = arrays
        self.variables = list_variables(source.file, arrays)

    def load(self, key: str) -> Any:
        """Return the variable `key`, as `choose_array` does."""
        return choose_array(self.source.file, self.arrays, key)

    def read_strings(self, key: str) -> np.ndarray:
        """Read text or numbers as a str array of the variable's shape."""
        value = self.load(key)
        return np.reshape(np.array(decode_labels(value), str), np.shape(value))

    @cached_property
    def name_variables(self) -> list[Variable]:
        """The text vectors of which some element is the name of an image."""
        return [
            variable
            for variable in self.variables
            if variable.kind == "text"
            and variable.is_vector
            and variable.size > 1
            and get_role(variable.key, self.source.options) not in ROLES
            and any(map(self.source.name_index.has_match, self.read_strings(variable.key).flat))
        ]

    @cached_property
    def _image_counts(self) -> list[int]:
        return self.list_image_counts(self.variables)

    def list_image_counts(self, variables: list[Variable]) -> list[int]:
        """Return the numbers of images that the RDMs may have, the most likely first."""
        id_counts = [
            variable.size
            for variable in variables
            if variable.is_vector
            and is_image_label_name(variable.key)
            and get_role(variable.key, self.source.options) is None
        ]
        name_counts = [variable.size for variable in variables if variable in self.name_variables]
        label_counts = [np.size(self.load(key)) for key in self._get_requested_keys(variables)]
        list_lengths = [
            length for variable in variables for length in self._measure_lists(variable)
        ]
        return [*label_counts, *name_counts, self.source.image_count, *id_counts, *list_lengths]

    def has_rdm_shape(self, variable: Variable) -> bool:
        """Test whether a variable has the shape of RDMs."""
        shape = variable.shape
        if variable.kind == "cells":
            shape = np.shape(self.load(variable.key).flat[0])
        elif variable.kind != "numeric":
            return False
        return any(is_rdm_shape(shape, count) for count in self._image_counts)

    def list_other_variables(self, key: str) -> list[Variable]:
        """List the variables other than `key`, with the fields of the struct that it indexes."""
        parent = key.rpartition(".")[0]
        variables = self.variables
        if parent.endswith((")", "}")):
            variables = variables + list_variables(self.source.file, {parent: self.load(parent)})
        return [variable for variable in variables if variable.key.lower() != key.lower()]

    def read_image_labels(
        self, key: str, variables: list[Variable], image_count: int
    ) -> dict[str, np.ndarray]:
        """Read everything among `variables` that may name the images of the RDMs in `key`."""
        requested_keys = self._get_requested_keys(variables)
        if requested_keys:
            labels = read_labels(self.source.file, self.arrays, requested_keys[0])
            lists = self._read_label_lists(requested_keys[0], image_count)
            return {requested_keys[0]: np.array(labels) if lists is None else lists}
        candidates = {}
        for variable in variables:
            if (
                variable.kind == "unreadable"
                or get_role(variable.key, self.source.options) in ROLES
            ):
                continue
            is_label_name = is_image_label_name(variable.key)
            if variable.kind != "cells" and variable.is_vector:
                if variable.size == image_count or variable in self.name_variables:
                    candidates[variable.key] = self.read_strings(variable.key).ravel()
            elif variable.kind != "numeric" or (is_label_name and not self.has_rdm_shape(variable)):
                lists = self._read_label_lists(variable.key, image_count)
                if lists is not None:
                    candidates[variable.key] = lists
        candidates = _filter_by_shared_words(key, candidates)
        name_index = self.source.name_index
        if not any(
            is_image_name_list(labels.ravel().tolist(), name_index)
            for labels in candidates.values()
        ):
            self._reject_unreadable_labels(variables)
        return candidates

    def find_pair_labels(
        self, variables: list[Variable], shape: tuple[int, ...]
    ) -> tuple[str, list[np.ndarray]] | None:
        """Find two vectors that name the images of each pair, as CoSMoMVPA's targets1 and 2 do."""
        keys = [
            variable.key
            for variable in variables
            if variable.kind in ("text", "numeric")
            and variable.is_vector
            and variable.size in shape
        ]
        requested_keys = self._get_requested_keys(variables)
        if len(requested_keys) == 2:
            labels = [self.read_strings(key).ravel() for key in requested_keys]
            if not len(labels[0]) == len(labels[1]) or len(labels[0]) not in shape:
                raise InputError(
                    f"{self.source.file} has RDMs of shape {shape}, but {len(labels[0])} and "
                    f"{len(labels[1])} `labels`. Give two vectors with an entry for each pair."
                )
            return " and ".join(self.source.options.labels or []), labels
        candidates = []
        for paired_keys in find_paired_names(filter(is_image_label_name, keys)):
            labels = [self.read_strings(key).ravel() for key in paired_keys]
            distinct_labels = np.unique(np.concatenate(labels)).tolist()
            is_pair_list = len(distinct_labels) < len(labels[0]) == len(labels[1])
            if is_pair_list and len(labels[0]) <= len(distinct_labels) ** 2:
                is_match = is_image_name_list(distinct_labels, self.source.name_index)
                rank = (is_match, not all(map(is_numeric, distinct_labels)))
                candidates.append((rank, " and ".join(paired_keys), labels))
        return max(candidates, key=lambda candidate: candidate[0])[1:] if candidates else None

    def read_descriptors(
        self, variables: list[Variable], shape: tuple[int, ...]
    ) -> dict[str, np.ndarray]:
        """Read the variables that describe RDMs along leading axes of this shape."""
        options = self.source.options
        descriptors = {}
        lengths = tuple(length for length in shape if length > 1)
        for variable in variables:
            role = get_role(variable.key, options)
            if variable.kind == "unreadable" and role in ("region", "session") and not options.axes:
                read_labels(self.source.file, self.arrays, variable.key)  # raises the remedy
            if variable.kind in ("cells", "unreadable") or variable in self.name_variables:
                continue
            is_requested = any(
                is_same_name(name, variable.key) for name in [*options.select, *options.descriptors]
            )
            variable_lengths = tuple(length for length in variable.shape if length > 1)
            if variable.size == 1:
                # A single number, as in subjects = 15, is a count.
                is_descriptor = is_requested or (role in ROLES and variable.kind == "text")
            else:
                is_aligned = variable.size in lengths if variable.is_vector else False
                is_aligned |= (
                    bool(variable_lengths) and variable_lengths == lengths[: len(variable_lengths)]
                )
                is_descriptor = is_aligned and (
                    is_requested or role in ROLES or variable.kind == "text"
                )
            if is_descriptor:
                descriptors[variable.key] = self.read_strings(variable.key)
        return descriptors

    def _get_requested_keys(self, variables: list[Variable]) -> list[str]:
        """Return the keys that the `labels` option names, in full or by their last part."""
        keys = []
        for name in self.source.options.labels or []:
            matches = [variable.key for variable in variables if is_same_name(name, variable.key)]
            keys.append(matches[0] if len(matches) == 1 else name)
        return keys

    def _measure_lists(self, variable: Variable) -> tuple[int, ...]:
        """Return the possible lengths of the lists of labels in cells or in a text matrix."""
        if variable.kind == "cells":
            cell = self.load(variable.key).flat[0]
            is_text = np.asarray(cell).dtype.kind in "OSU"
            return (np.size(cell),) if is_text or is_image_label_name(variable.key) else ()
        return variable.shape if variable.kind == "text" and not variable.is_vector else ()

    def _read_label_lists(self, key: str, image_count: int) -> np.ndarray | None:
        """Read a matrix or cells with several lists of labels, as (n_lists, image_count)."""
        value = self.load(key)
        if not isinstance(value, np.ndarray) or not value.size:
            return None
        if value.dtype == object and all(
            np.shape(cell) and np.size(cell) == image_count for cell in value.flat
        ):
            lists = np.array([decode_labels(cell) for cell in value.flat])
            return lists[0] if len(lists) == 1 else lists
        if value.ndim != 2 or 1 in value.shape or image_count not in value.shape:
            return None
        labels = self.read_strings(key)
        labels = labels if labels.shape[1] == image_count else labels.T
        is_text = not all(map(is_numeric, labels.flat))
        return labels if is_text or len(np.unique(labels)) == image_count else None

    def _reject_unreadable_labels(self, variables: list[Variable]) -> None:
        """Raise InputError if a pickle or a MATLAB object may hold the image names."""
        if self.source.options.order:
            return
        for variable in variables:
            role = get_role(variable.key, self.source.options)
            has_other_meaning = role is not None and variable.name not in ("name", "names")
            if variable.kind != "unreadable" or has_other_meaning:
                continue
            if is_image_label_name(variable.key):
                read_labels(self.source.file, self.arrays, variable.key)  # raises the remedy
            if variable.name not in _METADATA_NAMES:
                name = "a variable" if variable.key == _UNNAMED_OBJECT else variable.key
                raise InputError(
                    f"{self.source.file} stores {name} as a pickle or a MATLAB object, which may "
                    "name the images but is never loaded. Save labels with np.array(names, str) or "
                    "cellstr(names), or set `order` to join by position."
                )


def exclude_parallel_structs(key: str, variables: list[Variable]) -> list[Variable]:
    """Drop the fields of other structs of RDMs, such as V1.subjects if `key` is IT.rdms."""
    field_names = {key.rpartition(".")[2].lower(), "rdm"}
    prefixes = tuple(
        variable.key.rpartition(".")[0] + "."
        for variable in variables
        if "." in variable.key and variable.name in field_names
    )
    prefixes = tuple(prefix for prefix in prefixes if not key.lower().startswith(prefix.lower()))
    return [variable for variable in variables if not variable.key.startswith(prefixes)]


def _filter_by_shared_words(key: str, candidates: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Of several identifying labels, keep those whose names share the most words with `key`.

    This pairs rdmutv_ann with stimuli_ann, and not with stimuli_bob.
    """
    shared_counts = {
        name: len(set(split_words(name)) & set(split_words(key)))
        for name, labels in candidates.items()
        if is_identifying(np.atleast_2d(labels)[0].tolist()) and is_image_label_name(name)
    }
    max_count = max(shared_counts.values(), default=0)
    return {
        name: labels
        for name, labels in candidates.items()
        if shared_counts.get(name, max_count) == max_count
    }
