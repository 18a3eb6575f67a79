"""Converting a saved model into the prior of a fit."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cortexfit.config.networks import FeatureConfig
from cortexfit.errors import InputError, format_truncated_list
from cortexfit.io.read_errors import wrap_read_errors
from cortexfit.readouts.base import sample_indices
from cortexfit.readouts.channel_prior import MAX_PRIOR_NEURONS, MIN_PRIOR_NEURONS
from cortexfit.readouts.factorised import Factorised
from cortexfit.readouts.serialization import load_readout
from cortexfit.storage.atomic import read_json, write_arrays
from cortexfit.storage.models import READ_ERROR_REMEDY, read_model_metadata
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.provenance import require_unseen_recordings
from cortexfit.studies.fit.splits import Recordings

# The digest of a network's weights, its input size, and a layer's name.
LayerKey = tuple[str, int, str]


def read_prior(
    *,
    label: str,
    saved_model: Path | None,
    backbones: list[FeatureConfig],
    image_size: int,
    fitted_model: Path | None,
    networks: list[Path],
    shapes: Path,
    split: Path,
    prior: Path,
    workspace: Workspace,
) -> None:
    """Write a model's channel weights in the order of this fit's channels, with its fingerprints.

    The model is the directory `saved_model`, or else the model.json file `fitted_model`. Channels
    of layers that it lacks get weights of 0.
    """
    directory = fitted_model.parent if fitted_model else saved_model
    assert directory
    with wrap_read_errors(directory, READ_ERROR_REMEDY):
        metadata = read_model_metadata(directory)
        if metadata["readout"]["type"] != "factorised" or not metadata["training"]:
            raise InputError(
                f"The prior {label} is a {metadata['readout']['type']} model of format version "
                f"{metadata['format_version']}. A prior must be a factorised model of version 2 or "
                "later, which records what it learned from. Fit its sessions again."
            )
        fingerprints = metadata["training"]["fingerprints"]
        model_layers = _locate_model_layers(metadata)
    require_unseen_recordings(Recordings(split, workspace), fingerprints, label)

    digests = [read_json(network)["sha256"] for network in networks]
    layer_channels = read_json(shapes)["backbone layer channels"]
    layers = dict(_locate_layers(backbones, digests, image_size, layer_channels))
    shared_keys = layers.keys() & model_layers.keys()
    if not shared_keys:
        names = [f"{layer} at {size} pixels" for _, size, layer in model_layers]
        raise InputError(
            f"The prior {label} was fitted on {format_truncated_list(names, 3)}, and this fit has "
            "none of those layers with the same weights. Use the prior's `backbone` and "
            "`image_size`."
        )

    readout = load_readout(directory, trust_code=False)
    assert isinstance(readout, Factorised)
    model_weights = readout.get_channel_weights()
    model_weights = model_weights[sample_indices(len(model_weights), MAX_PRIOR_NEURONS)]
    weights = np.zeros((len(model_weights), sum(layer_channels)), np.float32)
    for key in shared_keys:
        weights[:, layers[key]] = model_weights[:, model_layers[key]]
    neuron_count = weights.any(axis=1).sum()
    if neuron_count < MIN_PRIOR_NEURONS:
        raise InputError(
            f"The prior {label} has channel weights on this fit's layers for {neuron_count} "
            f"neurons, and a prior needs {MIN_PRIOR_NEURONS}. Use a model of more neurons."
        )
    write_arrays(prior, weights=weights, fingerprints=json.dumps(fingerprints))


def _locate_model_layers(metadata: dict[str, Any]) -> dict[LayerKey, slice]:
    backbones = [FeatureConfig.model_validate(record["config"]) for record in metadata["backbones"]]
    digests = [record["weights_sha256"] for record in metadata["backbones"]]
    layer_channels = metadata["training"]["layer_channels"]
    return dict(_locate_layers(backbones, digests, metadata["view"]["image_size"], layer_channels))


def _locate_layers(
    backbones: Sequence[FeatureConfig],
    digests: Sequence[str],
    image_size: int,
    layer_channels: Sequence[int],
) -> Iterator[tuple[LayerKey, slice]]:
    """Yield each layer of `backbones` with its range of channels in their stacked features."""
    keys = [
        (digest, backbone.image_size or image_size, layer)
        for backbone, digest in zip(backbones, digests, strict=True)
        for layer in backbone.layer
    ]
    for key, count, end in zip(keys, layer_channels, np.cumsum(layer_channels), strict=True):
        yield key, slice(end - count, end)
