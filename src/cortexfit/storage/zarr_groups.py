"""Zarr groups that xarray opens."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr


def create_labelled_group(
    path: Path, attributes: Mapping[str, Any], dimension: str, labels: Sequence[str] | None
) -> zarr.Group:
    """Create a group with `attributes` and, if `labels` is given, a text coordinate `dimension`."""
    group = zarr.create_group(path, attributes=dict(attributes))
    if labels is not None:
        coordinate = group.create_array(
            dimension,
            shape=(len(labels),),
            chunks=(len(labels),),
            dtype=str,
            dimension_names=[dimension],
        )
        coordinate[:] = np.array(labels, dtype=object)
    return group
