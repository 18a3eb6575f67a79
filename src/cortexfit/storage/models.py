"""The layout of a saved model, and its metadata in the current format. This imports no torch."""

from pathlib import Path
from typing import Any

from cortexfit.errors import InputError
from cortexfit.storage.atomic import read_json

FORMAT_VERSION = 2
METADATA_FILE = "model.json"
READOUT_FILE = "readout.safetensors"
# The first network's files are in the model's directory. Each other one has a directory in this.
NETWORKS_DIRECTORY = "networks"
READ_ERROR_REMEDY = "Pass a complete model directory, such as results/fits/NAME/models/READOUT."


def read_model_metadata(directory: Path) -> dict[str, Any]:
    """Read model.json, with the keys of FORMAT_VERSION. `format_version` stays as it was stored.

    Raises
    ------
    InputError
        If the format is newer than FORMAT_VERSION.
    """
    metadata = read_json(directory / METADATA_FILE)
    if metadata["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{directory} was saved by cortexfit {metadata['cortexfit']} in format version "
            f"{metadata['format_version']}, but this release reads up to {FORMAT_VERSION}. "
            "Upgrade cortexfit to open it."
        )
    if metadata["format_version"] == 1:
        metadata["backbones"] = [{"config": metadata.pop("backbone"), "network_index": 0}]
        metadata["training"] = None
    return metadata


def get_network_directory(directory: Path, network_index: int) -> Path:
    """Return the directory with the network.json and weights of one of a model's networks."""
    return directory / NETWORKS_DIRECTORY / str(int(network_index)) if network_index else directory
