"""Writing a feature set as one self-describing Zarr group."""

import warnings
from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

import zarr
from zarr.codecs import ZstdCodec

from cortexfit import __version__
from cortexfit.images.index import IMAGE_DIMENSIONS
from cortexfit.progress import report_progress
from cortexfit.storage.array_store import LazyArray
from cortexfit.storage.atomic import write_atomically
from cortexfit.storage.zarr_groups import create_labelled_group

# A chunk is one image. Chunks are packed into files of about this size, to save inodes.
ZARR_SHARD_BYTES = 64 * 2**20


def write_feature_group(
    path: Path, features: LazyArray, image_names: Sequence[str], attributes: Mapping[str, Any]
) -> None:
    """Write (n_images, height, width, channels) features as a group that xarray opens."""
    row_bytes = prod(features.row_shape) * features.dtype.itemsize
    shard_row_count = min(max(1, ZARR_SHARD_BYTES // row_bytes), len(features))
    attributes = {**attributes, "cortexfit": __version__}
    with write_atomically(path) as temporary_path:
        group = create_labelled_group(temporary_path, attributes, "image", image_names)
        array = group.create_array(
            "features",
            shape=features.shape,
            dtype=features.dtype,
            chunks=(1, *features.row_shape),
            shards=(shard_row_count, *features.row_shape),
            compressors=ZstdCodec(level=1),
            fill_value=float("nan"),  # A missing file must not read as zeros.
            dimension_names=IMAGE_DIMENSIONS,
            attributes=attributes,
        )
        starts = range(0, len(features), shard_row_count)
        for start in report_progress(starts, f"writing {path.name}", "shard"):
            rows = slice(start, start + shard_row_count)
            array[rows] = features[rows]
        # xarray warns unless the metadata is consolidated, and zarr warns that this extension of
        # its format is not standardised yet.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            zarr.consolidate_metadata(temporary_path)
