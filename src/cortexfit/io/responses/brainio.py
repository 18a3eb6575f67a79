"""Responses in BrainIO assemblies, which are netCDF files."""

from typing import Any

import numpy as np

from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.arrays import convert_to_float_array
from cortexfit.io.read_errors import import_optional_dependency, wrap_read_errors
from cortexfit.io.responses.labelled import (
    Columns,
    LabelledResponses,
    convert_to_strings,
    create_neuron_names,
    find_columns,
)
from cortexfit.io.responses.recording import ResponseSource

# The accepted names of each dimension. BrainIO's own is first.
TRIAL_DIMENSIONS = ("presentation", "stimulus_id", "image_id", "stimulus", "image", "trial")
NEURON_DIMENSIONS = ("neuroid", "neuroid_id", "neuron", "unit")
TIME_DIMENSIONS = ("time_bin",)
REPEAT_DIMENSIONS = ("repetition", "repeat")
BIN_END_COORDINATES = ("time_bin_end", "time_bin_stop")

_REMEDY = "Save a BrainIO assembly."


def read_brainio(source: ResponseSource) -> LabelledResponses:
    """Read one trial per presentation and repetition, with the assembly's coordinates."""
    xarray = import_optional_dependency("xarray", "brainio", source.file)
    with (
        wrap_read_errors(source.file, _REMEDY),
        xarray.open_dataset(source.file, decode_times=False, decode_timedelta=False) as dataset,
    ):
        assembly = _get_assembly(dataset, source)
        trial_dimensions = find_columns(assembly.dims, (*TRIAL_DIMENSIONS, *REPEAT_DIMENSIONS))
        neuron_dimensions = find_columns(assembly.dims, NEURON_DIMENSIONS)[:1]
        dimensions = [
            *trial_dimensions,
            *neuron_dimensions,
            *find_columns(assembly.dims, TIME_DIMENSIONS),
        ]
        for name, size in assembly.sizes.items():
            if name not in dimensions and size > 1:
                raise InputError(
                    f"{source.file} has a dimension {name!r} of length {size}, besides "
                    f"{format_truncated_list(dimensions)}. Save one entry of it in each file."
                )
        values = convert_to_float_array(source.file, assembly.transpose(*dimensions, ...))
        trial_columns = _read_coordinates(assembly, trial_dimensions)
        neuron_columns = _read_coordinates(assembly, neuron_dimensions)
        time_bins = _read_time_bins(assembly, source)

    neuron_count = assembly.sizes[neuron_dimensions[0]]
    time_shape = () if time_bins is None else (len(time_bins),)
    values = values.reshape(-1, neuron_count, *time_shape)
    id_columns = {name: cells for name, cells in neuron_columns.items() if name == "neuroid_id"}
    is_unique = len(set(id_columns.get("neuroid_id", ()))) == neuron_count
    neurons = create_neuron_names(id_columns if is_unique else neuron_columns, neuron_count)
    return LabelledResponses(values, trial_columns, neurons, neuron_columns, time_bins=time_bins)


def _get_assembly(dataset: Any, source: ResponseSource) -> Any:
    """Return the response DataArray. BrainIO specifies that all other variables are metadata."""
    data_names = [
        name
        for name, variable in dataset.items()
        if find_columns(variable.dims, TRIAL_DIMENSIONS)
        and find_columns(variable.dims, NEURON_DIMENSIONS)
    ]
    if not data_names:
        raise InputError(
            f"{source.file} has no variable with the dimensions presentation and neuroid. Its "
            f"dimensions are {format_truncated_list(dataset.sizes) or 'none'}. {_REMEDY}"
        )
    matches = find_columns(data_names, [source.options.key]) if source.options.key else data_names
    if len(matches) != 1:
        raise InputError(
            f"{source.file} contains {format_truncated_list(data_names, 20)}. Set `key` to the "
            "variable to read."
        )
    metadata_names = [name for name in dataset if name not in data_names]
    return dataset.set_coords(metadata_names)[matches[0]]


def _read_coordinates(assembly: Any, dimensions: list[str]) -> Columns:
    """Read the coordinates along `dimensions`, flattened over all of them in row-major order."""
    sizes = {name: assembly.sizes[name] for name in dimensions}
    return {
        name: convert_to_strings(coordinate.variable.set_dims(sizes).values.ravel())
        for name, coordinate in assembly.coords.items()
        if coordinate.dims and set(coordinate.dims) <= set(dimensions)
    }


def _read_time_bins(assembly: Any, source: ResponseSource) -> np.ndarray | None:
    """Return the (n_times, 2) bins in seconds. BrainIO stores them in milliseconds."""
    end_names = find_columns(assembly.coords, BIN_END_COORDINATES)
    if "time_bin_start" in assembly.coords and end_names:
        edges = [np.ravel(assembly[name].values) for name in ("time_bin_start", end_names[0])]
        return np.column_stack(edges).astype(float) / 1000
    if assembly.sizes.get("time_bin", 1) > 1:
        raise InputError(
            f"{source.file} has several time bins without the coordinates time_bin_start and "
            "time_bin_end. Add them, in milliseconds."
        )
    return None
