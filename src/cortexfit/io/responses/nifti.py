"""Voxel responses in NIfTI volumes, and voxel scores written back in the same space."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cortexfit.errors import InputError
from cortexfit.io.read_errors import import_optional_dependency, wrap_read_errors
from cortexfit.io.responses.labelled import Columns, LabelledResponses, convert_to_strings
from cortexfit.io.responses.recording import MAX_RESPONSES, ResponseSource
from cortexfit.io.tables import TextTable
from cortexfit.storage.atomic import write_atomically

NIFTI_SUFFIXES = (".nii", ".nii.gz")
# In millimetres. Tools store one affine with different rounding.
AFFINE_TOLERANCE = 0.01
READ_REMEDY = "Save it as NIfTI."
SEPARATOR = "_"


def is_nifti(file: Path) -> bool:
    """Test whether a file has a NIfTI suffix."""
    return file.name.lower().endswith(NIFTI_SUFFIXES)


def read_nifti(source: ResponseSource) -> LabelledResponses:
    """Read the voxels in `mask` from a volume for each trial. A voxel's name is its `i_j_k`."""
    file = source.file
    options = source.options
    if not options.mask:
        raise InputError(
            f"{file} requires a mask. Set `mask` for session {source.session} to a NIfTI volume "
            "that is non-zero at the voxels to fit."
        )
    image = _load_image(file)
    if image.ndim != 4:
        raise InputError(
            f"{file} has shape {image.shape}; expected 4 dimensions. Concatenate the volumes of "
            "all images along the fourth."
        )
    mask = _read_labels(options.mask, image, file) != 0
    voxel_count = int(mask.sum())
    volume_count = image.shape[3]
    if not voxel_count:
        raise InputError(f"{options.mask} is 0 everywhere. Set `mask` to another volume.")
    if min(volume_count, source.image_count) * voxel_count > MAX_RESPONSES:
        raise InputError(
            f"{file} has {volume_count:,} volumes x {voxel_count:,} voxels in {options.mask}, and "
            f"the limit is {MAX_RESPONSES:,}. Divide the mask between two fits."
        )
    trial_columns = _read_trial_columns(source, volume_count)
    neuron_columns = {}
    if options.regions and is_nifti(options.regions):
        labels = _read_labels(options.regions, image, file)[mask]
        neuron_columns["region"] = convert_to_strings(label or "" for label in labels)

    values = np.empty((volume_count, voxel_count))
    with wrap_read_errors(file, READ_REMEDY):
        for index in range(volume_count):
            values[index] = image.dataobj[..., index][mask]
    values[np.isinf(values)] = np.nan
    return LabelledResponses(
        values,
        trial_columns,
        [SEPARATOR.join(map(str, indices)) for indices in np.argwhere(mask).tolist()],
        neuron_columns,
        positions=np.arange(volume_count) if volume_count == source.image_count else None,
        notes=[f"read {volume_count} volumes, at the {voxel_count} voxels of {options.mask.name}"],
    )


def write_voxel_values(
    voxels: Sequence[str], values: np.ndarray, mask: Path, output_path: Path
) -> None:
    """Write a float32 volume in the space of `mask`, which is NaN except at the named `voxels`."""
    nibabel = import_optional_dependency("nibabel", "nifti", mask)
    reference = _load_image(mask)
    volume = np.full(reference.shape[:3], np.nan, np.float32)
    indices = np.array([voxel.split(SEPARATOR) for voxel in voxels], int)
    volume[tuple(indices.T)] = values
    # The mask's other header fields, such as its intent and display range, describe labels.
    image = type(reference)(volume, reference.affine)
    image.set_sform(*reference.get_sform(coded=True))
    image.set_qform(*reference.get_qform(coded=True))
    image.header.set_xyzt_units(reference.header.get_xyzt_units()[0])
    with write_atomically(output_path) as temporary_path:
        nibabel.save(image, temporary_path)


def _load_image(file: Path) -> Any:
    nibabel = import_optional_dependency("nibabel", "nifti", file)
    if not is_nifti(file):
        raise InputError(f"{file} is not a .nii or .nii.gz file. {READ_REMEDY}")
    with wrap_read_errors(file, READ_REMEDY):
        # A gzip file that is opened for each volume is decompressed from its start each time.
        return nibabel.load(file, keep_file_open=True)


def _read_labels(file: Path, responses: Any, response_file: Path) -> np.ndarray:
    """Return a 3-D volume of integers that is on the grid of the image `responses`."""
    image = _load_image(file)
    remedy = "Resample it to that grid."
    if image.shape not in (responses.shape[:3], (*responses.shape[:3], 1)):
        raise InputError(
            f"{file} has shape {image.shape}, but the volumes of {response_file} have shape "
            f"{responses.shape[:3]}. {remedy}"
        )
    if not np.allclose(image.affine, responses.affine, rtol=0, atol=AFFINE_TOLERANCE):
        raise InputError(
            f"{file} and {response_file} have different affines, so their voxels do not "
            f"correspond. {remedy}"
        )
    with wrap_read_errors(file, READ_REMEDY):
        values = np.nan_to_num(image.get_fdata()).reshape(responses.shape[:3])
    if not np.allclose(values, values.round(), rtol=0, atol=1e-3):
        raise InputError(f"{file} has values that are not whole numbers. Threshold it.")
    return values.round().astype(int)


def _read_trial_columns(source: ResponseSource, volume_count: int) -> Columns:
    """Read the `trials` table, which is required unless there is one volume for each image."""
    file = source.options.trials
    if not file:
        if volume_count != source.image_count:
            raise InputError(
                f"{source.file} has {volume_count} volumes, but {source.image_set} holds "
                f"{source.image_count} images. Set `trials` to a table that names each volume's "
                "image."
            )
        return {}
    header, *rows = TextTable(file).cells[:]
    if len(rows) != volume_count:
        raise InputError(
            f"{file} has {len(rows)} rows below its header, but {source.file} has {volume_count} "
            "volumes. Give each volume one row."
        )
    return dict(zip(header, np.array(rows).T, strict=True))
