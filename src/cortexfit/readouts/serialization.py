"""Writing a model as a directory of safetensors and JSON, and reading its readout back."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from cortexfit import __version__
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.registry import READOUTS
from cortexfit.config.stimuli import ImagePreprocessing
from cortexfit.errors import InputError
from cortexfit.features.sources import Backbone
from cortexfit.io.read_errors import wrap_read_errors
from cortexfit.networks.file_names import DESCRIPTION_FILE, WEIGHTS_FILE
from cortexfit.readouts.base import Readout
from cortexfit.readouts.building import build_readout
from cortexfit.readouts.factorised import Factorised
from cortexfit.readouts.ridge import Ridge
from cortexfit.storage.atomic import copy_atomically, read_json, write_atomically, write_json
from cortexfit.storage.models import (
    FORMAT_VERSION,
    METADATA_FILE,
    READ_ERROR_REMEDY,
    READOUT_FILE,
    get_network_directory,
    read_model_metadata,
)

# The tensors that format version 2 added. Their initial values reproduce version 1.
_ADDED_FACTORISED_TENSORS = ("recalibration.", "gaussians", "prior_sd")


def save_model(
    directory: Path,
    readout: Readout,
    readout_config: ReadoutConfig,
    feature_shape: tuple[int, ...],
    neurons: Sequence[str],
    backbones: Sequence[Backbone],
    preprocessing: ImagePreprocessing,
    training: Mapping[str, Any] | None = None,
) -> None:
    """Write a model's files into `directory`, and leave its other files unchanged.

    Each file is written atomically. model.json is written last, so it marks a complete model.

    Parameters
    ----------
    directory : Path
        Created if it does not exist.
    readout : Readout
        The fitted readout.
    readout_config : ReadoutConfig
        The config that built `readout`.
    feature_shape : (height, width, channels)
    neurons : sequence of str
        The name of each output.
    backbones : sequence of Backbone
        Each distinct network's network.json and weights.safetensors are copied.
    preprocessing : ImagePreprocessing
    training : mapping, optional
        What the model learned from, which is needed to use it as a prior.
    """
    # Defaults are stored, so that a later change to them does not alter the saved model.
    options = _get_default_options(readout) | readout_config.options
    is_built_in = readout_config.type in READOUTS
    networks = list(dict.fromkeys(backbone.network for backbone in backbones))
    metadata = {
        "format_version": FORMAT_VERSION,
        "cortexfit": __version__,
        "neurons": list(neurons),
        "view": preprocessing.model_dump(),
        "backbones": [
            {
                "config": config.model_dump(exclude={"checkpoint", "url"}),
                "network_index": networks.index(network),
                "weights_sha256": read_json(network)["sha256"],
            }
            for config, network in backbones
        ],
        "feature_shape": feature_shape,
        "readout": {"type": readout_config.type, "options": options},
        "readout_code": None if is_built_in else readout_config.code.model_dump(),
        "training": training,
    }
    state = {name: tensor.contiguous() for name, tensor in readout.state_dict().items()}
    with write_atomically(directory / READOUT_FILE) as temporary_path:
        safetensors.torch.save_file(state, temporary_path)
        # Invalidate a previous model before its first file is replaced, so that an interrupted
        # save cannot load as a mixture of two models.
        (directory / METADATA_FILE).unlink(missing_ok=True)
    for index, network in enumerate(networks):
        for file_name in (WEIGHTS_FILE, DESCRIPTION_FILE):
            target = get_network_directory(directory, index) / file_name
            copy_atomically(network.with_name(file_name), target)
    write_json(directory / METADATA_FILE, metadata)


def load_readout(directory: Path, trust_code: bool) -> Readout:
    """Load only the readout of a saved model, on the CPU. `load_model` describes the parameters."""
    with wrap_read_errors(directory, READ_ERROR_REMEDY):
        metadata = read_model_metadata(directory)
        settings = {key: metadata["readout"][key] for key in ("type", "options")}
        if settings["type"] not in READOUTS:
            require_trust(directory, settings["type"], trust_code)
            settings |= {"name": "saved", "code": metadata["readout_code"]}
        config = ReadoutConfig.model_validate(settings)
        feature_shape = tuple(metadata["feature_shape"])
        readout = build_readout(config, feature_shape, len(metadata["neurons"]), seed=0)
        state = safetensors.torch.load_file(directory / READOUT_FILE)
        if metadata["format_version"] == 1:
            state |= _create_added_tensors(readout)
        readout.load_state_dict(state)
    return readout


def _create_added_tensors(readout: Readout) -> dict[str, Tensor]:
    """Return the tensors that migrate the state of `readout` from format version 1."""
    if isinstance(readout, Ridge):
        return {"basis": readout.basis[:0]}
    if isinstance(readout, Factorised):
        state = readout.state_dict()
        return {name: state[name] for name in state if name.startswith(_ADDED_FACTORISED_TENSORS)}
    return {}


def _get_default_options(readout: Readout) -> dict[str, Any]:
    parameters = inspect.signature(type(readout)).parameters
    return {
        name: parameter.default
        for name, parameter in parameters.items()
        if parameter.default is not parameter.empty
    }


def require_trust(directory: Path, code_reference: str, trust_code: bool) -> None:
    """Refuse a model that imports the user's code, unless `trust_code` is true."""
    if not trust_code:
        raise InputError(
            f"{directory} imports the code {code_reference}. If you trust it, pass --trust-code, "
            "or set `trust_code` to true."
        )
