"""Tabulating each RDM's subject, session, region and time, from descriptors and array axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from cortexfit.errors import InputError, format_truncated_list, suggest_names
from cortexfit.io.rdms.labelled import LabelledRdms, RdmSource
from cortexfit.io.rdms.roles import ROLES, get_role, is_same_name, is_subject_name_list

# Appended to a role, it names the column of indices along an axis that has no descriptor.
INDEX_SUFFIX = "_index"


@dataclass(frozen=True)
class DescriptorTable:
    """A row of descriptors for each RDM. A DataFrame would take longer than reading most files.

    Attributes
    ----------
    columns : dict of str to (n_rows,) object array of str
        A cell is empty where the RDM's file has no such descriptor.
    files : (n_rows,) object array of str
    rdm_indices : (n_rows,) int array
        The index of each row among the RDMs of all files.
    """

    columns: dict[str, np.ndarray]
    files: np.ndarray
    rdm_indices: np.ndarray

    def __len__(self) -> int:
        return len(self.files)

    def select_rows(self, keep_mask: np.ndarray) -> "DescriptorTable":
        """Return the rows where the (n_rows,) `keep_mask` is true."""
        columns = {name: cells[keep_mask] for name, cells in self.columns.items()}
        return DescriptorTable(columns, self.files[keep_mask], self.rdm_indices[keep_mask])

    def get_column(self, name: str) -> np.ndarray:
        """Return the column `name`, or empty cells if there is none."""
        return self.columns[name] if name in self.columns else np.full(len(self), "", object)


def concatenate_descriptors(tables: Sequence[DescriptorTable]) -> DescriptorTable:
    """Stack the tables of several files, with the columns of all of them."""
    names = dict.fromkeys(name for table in tables for name in table.columns)
    columns = {name: np.concatenate([table.get_column(name) for table in tables]) for name in names}
    files = np.concatenate([table.files for table in tables])
    return DescriptorTable(columns, files, np.arange(len(files)))


def tabulate_descriptors(
    source: RdmSource, rdms: LabelledRdms
) -> tuple[DescriptorTable, list[str]]:
    """Describe each RDM of a file.

    Returns
    -------
    table : DescriptorTable
        A row for each RDM, in row-major order of the leading axes of `rdms.values`. A descriptor
        with one of `ROLES` is in a column of that name, as well as in its own. An axis without one
        has a column ROLE + `INDEX_SUFFIX`.
    notes : list of str
        The meaning of each axis.
    """
    options = source.options
    for name in options.descriptors:
        if not any(is_same_name(name, known_name) for known_name in rdms.descriptors):
            raise InputError(
                f"{source.file} has no descriptor {name!r}. Correct `descriptors`. "
                f"{suggest_names(name, rdms.descriptors)}"
            )
    shape = tuple(length for length in rdms.values.shape[:-1] if length > 1)
    axis_roles = _get_declared_roles(source, rdms.values.shape[:-1])
    columns = {}
    names_by_role: dict[str, list[str]] = {}
    described_axes: set[int] = set()
    for name, values in rdms.descriptors.items():
        role = _infer_role(source, name, values, rdms.descriptors)
        if role == "ignore":
            continue
        axes = _find_axes(source, name, np.squeeze(values), shape, axis_roles, role)
        if axes is None:
            continue
        aligned_shape = [length if axis in axes else 1 for axis, length in enumerate(shape)]
        columns[name] = np.broadcast_to(values.reshape(aligned_shape), shape).astype(object).ravel()
        if role in ROLES:
            names_by_role.setdefault(role, []).append(name)
        if len(np.unique(values)) > 1 or role == "subject":
            described_axes.update(axes)

    notes = []
    for role, names in names_by_role.items():
        rows = zip(*(columns[name] for name in names), strict=True)
        columns[role] = np.array([" ".join(dict.fromkeys(row)) for row in rows], object)
        if names != [role]:
            notes.append(f"{role}s from {' and '.join(names)}")
    if axis_roles is None:
        free_axes = [axis for axis in range(len(shape)) if axis not in described_axes]
        axis_roles = _assume_roles(source, rdms.values.shape[:-1], free_axes, columns)
    for axis, role in axis_roles.items():
        if role not in columns or len(set(columns[role])) == 1:
            columns.pop(role, None)
            numbers = np.indices(shape)[axis].ravel() + (0 if role == "time" else 1)
            columns[role + INDEX_SUFFIX] = numbers.astype(str).astype(object)
            verb = "is" if options.axes else "is assumed to be"
            notes.append(f"the axis of length {shape[axis]} {verb} {role}s")
    files = np.full(prod(shape), str(source.file), object)
    return DescriptorTable(columns, files, np.arange(len(files))), notes


def _infer_role(
    source: RdmSource, name: str, values: np.ndarray, descriptors: dict[str, np.ndarray]
) -> str | None:
    """Return a descriptor's role. Values like sub-01 are subjects, unless another has that role."""
    role = get_role(name, source.options)
    has_subjects = any(get_role(other, source.options) == "subject" for other in descriptors)
    if role in (None, "name") and not has_subjects and is_subject_name_list(values.flat):
        return "subject"
    return role


def _get_declared_roles(source: RdmSource, shape: tuple[int, ...]) -> dict[int, str] | None:
    """Return the roles that the `axes` option gives to the axes that are longer than 1."""
    if not source.options.axes:
        return None
    roles = [axis.removesuffix("s") for axis in source.options.axes]
    roles = [role for role in roles if role in ROLES]
    if len(roles) == len(shape):
        roles = [role for role, length in zip(roles, shape, strict=True) if length > 1]
    if len(roles) != sum(length > 1 for length in shape):
        raise InputError(
            f"{source.file} has RDMs along axes of lengths {shape}, which does not match "
            f"`axes: {' '.join(source.options.axes)}`. Name each of those axes once."
        )
    return dict(enumerate(roles))


def _find_axes(
    source: RdmSource,
    name: str,
    values: np.ndarray,
    shape: tuple[int, ...],
    axis_roles: dict[int, str] | None,
    role: str | None,
) -> list[int] | None:
    """Return the axes along which a descriptor varies, or None if it fits none."""
    if values.ndim != 1:
        return list(range(values.ndim)) if values.shape == shape[: values.ndim] else None
    axes = [axis for axis, length in enumerate(shape) if length == len(values)]
    if len(axes) > 1 and axis_roles:
        axes = [axis for axis in axes if axis_roles[axis] == role]
    elif len(axes) > 1:
        if len(shape) > 2 or role not in ("subject", "time"):
            raise InputError(
                f"{source.file} has RDMs along axes of lengths {shape}, so {name} could describe "
                "more than one. Name them in order, such as `axes: regions subjects`."
            )
        axes = [0 if role == "subject" else 1]
    return axes or None


def _assume_roles(
    source: RdmSource,
    full_shape: tuple[int, ...],
    free_axes: list[int],
    columns: dict[str, np.ndarray],
) -> dict[int, str]:
    """Give the axes that no descriptor describes the roles of the layout (subjects, times)."""
    options = source.options
    varying_columns = [name for name, cells in columns.items() if len(set(cells)) > 1]
    roles = [role for role in ("subject", "time") if role not in varying_columns]
    if len(free_axes) > len(roles):
        listing = format_truncated_list(columns) or "(none)"
        raise InputError(
            f"{source.file} has RDMs along axes of lengths {full_shape}, with too many dimensions "
            f"for (subjects, times) and the descriptors {listing}. Name the axes in order, such as "
            "`axes: regions subjects times`."
        )
    if len(free_axes) == 1 and len(roles) == 2:
        is_only_axis = not varying_columns
        if is_only_axis and len(full_shape) == 2:
            roles = ["time"] if full_shape[0] == 1 and full_shape[1] > 1 else ["subject"]
        elif options.times or options.window or len(options.path) > 1:
            roles = ["time"]
    return dict(zip(free_axes, roles, strict=False))
