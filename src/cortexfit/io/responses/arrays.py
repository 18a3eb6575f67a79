"""Responses in npy, npz and MAT arrays, with the vectors beside them that label their axes."""

from typing import Any

import numpy as np

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.arrays import (
    choose_array,
    convert_to_float_array,
    infer_key,
    list_variables,
    read_arrays,
    unpack_cells,
)
from cortexfit.io.mat_files import is_cell_array
from cortexfit.io.responses.array_metadata import get_field_name, read_metadata
from cortexfit.io.responses.axes import AXES, infer_axes
from cortexfit.io.responses.column_names import (
    IDENTITY_COLUMNS,
    IMAGE_COLUMNS,
    REGION_COLUMNS,
    TIME_COLUMNS,
)
from cortexfit.io.responses.image_join import BY_POSITION, list_image_columns
from cortexfit.io.responses.labelled import (
    Columns,
    LabelledResponses,
    create_neuron_names,
    find_columns,
    require_column,
)
from cortexfit.io.responses.recording import ResponseSource
from cortexfit.io.responses.selection import convert_sample_times
from cortexfit.io.tables import is_numeric

# Without `key`, the first of these groups that is in the file names the responses.
DEFAULT_KEYS = (("responses", "counts"), ("activity", "betas", "spikes", "spike_counts", "rates"))
# Responses ascend by chance over this many steps with a probability of under one in a million.
MIN_SPIKE_INTERVAL_COUNT = 20


def read_response_array(source: ResponseSource) -> LabelledResponses:
    """Read an array whose axis order is the `axes` option or is inferred, and its labels."""
    file = source.file
    arrays = read_arrays(file)
    names = {variable.name for variable in list_variables(file, arrays)}
    default_keys = next((keys for keys in DEFAULT_KEYS if names.intersection(keys)), ())
    key = source.options.key or infer_key(file, arrays, default_keys)
    variable = choose_array(file, arrays, key)
    metadata = read_metadata(source, arrays, key, _list_axis_lengths(variable))
    vectors = {name: cells for name, cells in metadata.items() if cells.ndim == 1}
    if is_cell_array(variable) and sum(length > 1 for length in variable.shape) == 1:
        array, axes = _stack_cells(unpack_cells(file, variable), source, vectors)
    elif is_cell_array(variable) and variable.ndim == 2 and source.options.axes:
        # Without `axes`, cells of unequal lengths could equally be spike times.
        array = _pad_cells(unpack_cells(file, variable), source)
        array = array.reshape(variable.shape + array.shape[1:]).squeeze()
        axes = None
    else:
        array = convert_to_float_array(file, variable)
        axes = None
    responses = label_array(array, metadata, source, axes)
    if file.suffix.lower() != ".npy":
        responses.notes.insert(0, f"read the variable {key!r}")
    return responses


def _list_axis_lengths(variable: Any) -> set[int]:
    """Return the lengths of the axes of an array, and of its cells if it is a cell array."""
    cells = variable.flat if is_cell_array(variable) else ()
    return {length for array in (variable, *cells) for length in np.shape(array)}


def label_array(
    array: np.ndarray, metadata: Columns, source: ResponseSource, axes: list[str] | None = None
) -> LabelledResponses:
    """Name the axes of an array, and assign each vector to the axis of the same length.

    Parameters
    ----------
    array : float array of 1 to 4 dimensions
    metadata : dict of str to array of str
        Vectors, and matrices that may have one entry for each image and repeat.
    source : ResponseSource
    axes : list of str, optional
        The axes, if the container implies them.
    """
    if not 1 <= array.ndim <= len(AXES) or not array.size:
        raise InputError(
            f"{source.file} has shape {array.shape}; expected 1 to 4 dimensions. "
            "Save (neurons, images, repeats)."
        )
    vectors = {name: cells for name, cells in metadata.items() if cells.ndim == 1}
    image_count = _count_image_entries(array.shape, vectors, source)
    time_names = _find_time_vectors(vectors)
    time_count = len(vectors[time_names[0]]) if time_names else None
    axes = axes or list(source.options.axes or infer_axes(array, source, image_count, time_count))
    sizes = dict(zip(axes, array.shape, strict=False))
    if len(axes) != array.ndim or sizes.get("images") != image_count:
        raise InputError(
            f"{source.file} has shape {array.shape}, which does not match `axes: {' '.join(axes)}` "
            f"with {image_count} images. Correct `axes`."
        )
    layout = " x ".join(f"{size} {axis}" for axis, size in sizes.items())
    notes = [f"axes: {layout}{'' if source.options.axes else ' (assumed; set `axes` if wrong)'}"]

    all_axes = axes + [axis for axis in AXES if axis not in axes]
    array = array.reshape(array.shape + (1,) * (len(AXES) - array.ndim))
    order = [all_axes.index(axis) for axis in ("images", "repeats", "neurons", "times")]
    array = array.transpose(order)
    repeat_count, neuron_count, bin_count = np.shape(array)[1:]
    values = array.reshape(-1, neuron_count, bin_count)
    time_bins = _get_time_bins(sizes.get("times"), vectors, source, notes)

    # If both axes have the same length, a vector's name decides which one it labels.
    neuron_names = _find_vectors(vectors, (*IDENTITY_COLUMNS, *REGION_COLUMNS))
    neuron_columns = {
        get_field_name(name): vectors[name]
        for name in neuron_names
        if len(vectors[name]) == neuron_count
    }
    neuron_columns |= _decode_regions(vectors, neuron_count, notes)
    trial_columns = {
        _get_column_name(name, vectors, source): np.repeat(cells, repeat_count)
        for name, cells in vectors.items()
        if len(cells) == image_count and name not in neuron_names
    }
    trial_axes = [axis for axis in axes if axis in ("images", "repeats")]
    for name, cells in metadata.items():
        if cells.ndim == 2 and cells.shape == tuple(sizes[axis] for axis in trial_axes):
            matrix = cells if trial_axes[0] == "images" else cells.T
            trial_columns[get_field_name(name)] = matrix.ravel()
        elif cells.ndim == 2 and source.options.stimulus_column != BY_POSITION:
            raise InputError(
                f"{source.file} describes its trials in {name} of shape {cells.shape}, which does "
                f"not match {layout}. Correct `axes`, or set `stimulus_column: {BY_POSITION}`."
            )
    positions = np.repeat(np.arange(image_count), repeat_count)
    return LabelledResponses(
        values[:, :, 0] if time_bins is None else values,
        trial_columns,
        create_neuron_names(neuron_columns, neuron_count),
        neuron_columns,
        positions if image_count == source.image_count else None,
        time_bins,
        repeat_indices=np.tile(np.arange(repeat_count), image_count) if repeat_count > 1 else None,
        notes=notes,
    )


def _get_column_name(key: str, vectors: Columns, source: ResponseSource) -> str:
    """Shorten a dotted key to its field name, unless that is ambiguous or the user wrote it."""
    name = get_field_name(key)
    is_shared = sum(get_field_name(other) == name for other in vectors) > 1
    return key if is_shared or key == source.options.stimulus_column else name


def _find_vectors(vectors: Columns, names: tuple[str, ...]) -> list[str]:
    """Return the keys of the vectors whose field name is one of `names`, in that order."""
    key_by_field = {get_field_name(key): key for key in vectors}
    return [key_by_field[field] for field in find_columns(key_by_field, names)]


def _find_time_vectors(vectors: Columns) -> list[str]:
    """Return the keys of the vectors that are named like times, and hold numbers."""
    keys = _find_vectors(vectors, TIME_COLUMNS)
    return [key for key in keys if all(cell and is_numeric(cell) for cell in vectors[key])]


def _count_image_entries(shape: tuple[int, ...], vectors: Columns, source: ResponseSource) -> int:
    """Return the length of the image axis: that of its labels, or else the number of images."""
    columns = {_get_column_name(key, vectors, source): cells for key, cells in vectors.items()}
    name = source.options.stimulus_column
    if name == BY_POSITION and name not in columns:
        return source.image_count
    if name:
        candidates = [require_column(columns, name, "stimulus_column", source.file)]
    else:
        neuron_names = find_columns(columns, IDENTITY_COLUMNS)
        candidates = [
            name for name in list_image_columns(columns, source) if name not in neuron_names
        ]
        # Labels that match nothing are reported by the join, unless they name the neurons.
        if not candidates and source.image_count not in shape:
            candidates = find_columns(columns, IMAGE_COLUMNS)
    lengths = {len(columns[name]) for name in candidates}
    if not lengths:
        return source.image_count
    if len(lengths) > 1 or lengths.isdisjoint(shape):
        listing = format_truncated_list(f"{name} ({len(columns[name])})" for name in candidates)
        raise InputError(
            f"{source.file} has responses of shape {shape}, and image labels in {listing}. Set "
            f"`stimulus_column` to a variable with one label per entry of an axis, or to "
            f"`{BY_POSITION}`."
        )
    length = lengths.pop()
    # Numbers on another axis than the expected one may be the neurons' ids.
    is_other_axis = length != source.image_count and source.image_count in shape
    is_stated = source.options.stimulus_column or source.options.axes
    if is_other_axis and not is_stated and all(map(is_numeric, columns[candidates[0]])):
        raise InputError(
            f"{source.file} has shape {shape}, and {candidates[0]!r} could number its images or "
            f"its neurons. Set `stimulus_column` to {candidates[0]} or to {BY_POSITION}."
        )
    return length


def _pad_cells(cells: list[np.ndarray], source: ResponseSource) -> np.ndarray:
    """Stack cells along a new first axis, padding each of their axes with NaN."""
    shapes = dict.fromkeys(cell.shape for cell in cells if cell.size)
    if len({len(shape) for shape in shapes}) != 1:
        raise InputError(
            f"{source.file} has cells of the shapes {format_truncated_list(shapes) or 'none'}. "
            "Save them with the same axes."
        )
    array = np.full((len(cells), *np.max(list(shapes), axis=0)), np.nan)
    for index, cell in enumerate(cells):
        if cell.size:
            array[index][tuple(map(slice, cell.shape))] = cell
    return array


def _stack_cells(
    cells: list[np.ndarray], source: ResponseSource, vectors: Columns
) -> tuple[np.ndarray, list[str] | None]:
    """Stack a vector of cells along a new first axis, and pad unequal repeats with NaN.

    Returns the array, and its axes if one axis of the cells varies and so must be the repeats.
    """
    if not source.options.axes and _is_spike_time_list(cells):
        raise InputError(
            f"{source.file} has cells of ascending values, which may be spike times. Save the "
            "spike count of each trial, or set `axes` if they are responses."
        )
    array = _pad_cells(cells, source)
    shapes = dict.fromkeys(cell.shape for cell in cells if cell.size)
    is_ragged = np.ptp(list(shapes), axis=0)[np.array(array.shape[1:]) > 1] > 0
    array = array.squeeze()
    if not is_ragged.any():
        return array, None

    axes: list[str] = list(source.options.axes or ())
    if not axes and array.ndim <= 3:
        is_per_image = len(cells) == _count_image_entries(array.shape, vectors, source)
        axes = ["images", "neurons"] if is_per_image else ["neurons", "images"]
        axes = [axes[0], *("repeats" if flag else axes[1] for flag in is_ragged)]
    ragged_axes = [axis for axis, flag in zip(axes[1:], is_ragged, strict=False) if flag]
    if ragged_axes != ["repeats"]:
        raise InputError(
            f"{source.file} has cells of the shapes "
            f"{format_truncated_list(shapes)}, which "
            "may differ only in their repeats. Set `axes`, starting with the axis of the cells."
        )
    return array, axes


def _is_spike_time_list(cells: list[np.ndarray]) -> bool:
    """Test whether the cells are vectors of unequal lengths whose values all ascend."""
    if any(np.squeeze(cell).ndim > 1 for cell in cells) or len({cell.size for cell in cells}) < 2:
        return False
    steps = np.concatenate([np.diff(cell.ravel()) for cell in cells])
    return len(steps) >= MIN_SPIKE_INTERVAL_COUNT and bool((steps > 0).all())


def _get_time_bins(
    bin_count: int | None, vectors: Columns, source: ResponseSource, notes: list[str]
) -> np.ndarray | None:
    """Return the bins of the time axis, from the `times` option or else from a time vector."""
    if bin_count is None:
        if source.options.times:
            raise InputError(f"{source.file} has no time axis for `times`. Name one in `axes`.")
        return None
    if source.options.times:
        edges = np.linspace(*source.options.times, bin_count + 1)
        return np.column_stack([edges[:-1], edges[1:]])
    for name in _find_time_vectors(vectors):
        if len(vectors[name]) == bin_count:
            return convert_sample_times(vectors[name].astype(float), name, notes)
    raise InputError(
        f"{source.file} has {bin_count} time bins, but no vector `times` of that length. Set "
        "`times` to the start of the first bin and the end of the last, in seconds after onset."
    )


def _decode_regions(vectors: Columns, neuron_count: int, notes: list[str]) -> Columns:
    """Find a list of region names, and the vector that holds each neuron's index into it."""
    for name in _find_vectors(vectors, REGION_COLUMNS):
        regions = vectors[name]
        if len(regions) == neuron_count:
            continue
        matches = [
            (key, first)
            for key, cells in vectors.items()
            for first in (0, 1)
            if len(cells) == neuron_count
            and set(cells) == set(map(str, range(first, first + len(regions))))
        ]
        if len(matches) == 1:
            key, first = matches[0]
            notes.append(f"assumed that {key!r} indexes the regions in {name!r}, from {first}")
            return {"region": regions[vectors[key].astype(int) - first]}
    return {}
