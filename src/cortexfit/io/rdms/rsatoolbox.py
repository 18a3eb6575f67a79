"""RDMs in the HDF5 files that rsatoolbox's `RDMs.save` writes."""

from typing import Any

import numpy as np

from cortexfit.errors import InputError
from cortexfit.io.arrays import convert_to_float_array, decode_labels
from cortexfit.io.rdms.condensed import count_images, count_pairs, create_size_error
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.roles import ROLES, get_role
from cortexfit.io.read_errors import wrap_read_errors

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")


def read_rsatoolbox(source: RdmSource) -> LabelledRdms:
    """Read condensed RDMs, with their RDM descriptors and pattern descriptors."""
    import h5py

    file = source.file
    source.reject_option("pair_order", "has rsatoolbox's order of pairs")
    with wrap_read_errors(file, "Save it with rsatoolbox's RDMs.save."), h5py.File(file) as root:
        if "dissimilarities" not in root:
            raise InputError(
                f"{file} has no dataset `dissimilarities`, only {', '.join(root) or 'attributes'}. "
                "Save it with rsatoolbox's RDMs.save, or as .npz."
            )
        values = np.atleast_2d(convert_to_float_array(file, root["dissimilarities"]))
        image_count = count_images(values.shape[-1])
        if values.ndim > 2 or not values.size or count_pairs(image_count) != values.shape[-1]:
            raise create_size_error(source, values.shape)
        image_labels = _read_descriptors(root.get("pattern_descriptors"), {image_count})
        descriptors = _read_descriptors(root.get("rdm_descriptors"), {len(values), 1})
        for name, value in _read_descriptors(root.get("descriptors"), {1}).items():
            if get_role(name, source.options) in ROLES:
                descriptors.setdefault(name, value)
    return LabelledRdms(values, image_labels, descriptors, source.options.key)


def _read_descriptors(group: Any, lengths: set[int]) -> dict[str, np.ndarray]:
    """Read the descriptors that are lists of scalars, with one of these lengths.

    Others, such as each subject's noise covariance, identify nothing.
    """
    if group is None:
        return {}
    descriptors = {}
    # Tuples of strings are stored as attributes.
    for name, node in {**group.attrs, **group}.items():
        labels = _read_scalars(node)
        if labels is not None and len(labels) in lengths:
            descriptors[name] = np.array(labels)
    return descriptors


def _read_scalars(node: Any) -> list[str] | None:
    import h5py

    if isinstance(node, h5py.Group):  # a list that NumPy cannot stack, as numbered members
        members = {**node.attrs, **node}
        if not all(name.isdigit() for name in members):
            return None
        items = [_read_scalars(members[name]) or [] for name in sorted(members, key=int)]
        return [item[0] for item in items] if all(len(item) == 1 for item in items) else None
    shape = np.shape(node)
    if shape is None or sum(length > 1 for length in shape) > 1:  # None is stored with no shape
        return None
    return decode_labels(node[()] if isinstance(node, h5py.Dataset) else node)
