"""Stages that validate a study's layers, readouts and strategies before long work starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cortexfit.config.base import wrap_in_list
from cortexfit.config.networks import FeatureConfig
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.strategies import Strategy
from cortexfit.errors import InputError
from cortexfit.images.index import apply_transform
from cortexfit.storage.atomic import read_json, write_json

# Torch is imported inside the functions, because a plan that does not select never needs it.


def check_layers(
    *,
    features: dict[str, list[FeatureConfig] | FeatureConfig | None],
    image_size: int | None,
    networks: list[Path],
    shapes: Path,
    measure_offsets: bool = False,
) -> None:
    """Check that the layers exist, and write the (height, width, channels) of their features.

    Parameters
    ----------
    features
        The features by role, such as "backbone". A list is stacked, and None is grey levels.
    image_size
        The study's image size. None stands for the network's own input size.
    networks
        The network description of each config in `features`.
    measure_offsets
        Whether to record how far each layer's map is displaced from the image.
    """
    descriptions = iter(networks)
    content: dict[str, object] = {}
    for role, configs in features.items():
        if configs is None:
            content[role] = (image_size, image_size, 1)
            continue
        layers = [
            layer
            for config in wrap_in_list(configs)
            for layer in _describe_layers(config, next(descriptions), image_size, measure_offsets)
        ]
        map_size = max(layer.map_size for layer in layers)
        content[role] = (map_size, map_size, sum(layer.channel_count for layer in layers))
        content[f"{role} layer channels"] = [layer.channel_count for layer in layers]
        content[f"{role} layer offsets"] = [layer.offset for layer in layers]
    write_json(shapes, content)


class _PooledLayer(NamedTuple):
    map_size: int
    channel_count: int
    offset: tuple[float, float] | None


def _describe_layers(
    config: FeatureConfig, description: Path, study_image_size: int | None, measure_offsets: bool
) -> list[_PooledLayer]:
    from cortexfit.features.alignment import measure_map_offsets
    from cortexfit.features.extraction import compute_pooled_size
    from cortexfit.networks.layers import get_layer_shapes, require_layers, resolve_channel_axes
    from cortexfit.networks.loading import load_network

    network = load_network(config, description.parent)
    image_size = config.image_size or study_image_size or network.input_size
    layer_shapes = get_layer_shapes(network, image_size)
    require_layers(network, config.layer, layer_shapes, image_size)
    offsets: Sequence[tuple[float, float] | None] = [None] * len(config.layer)
    if measure_offsets:
        resolve_channel_axes(network.module, config.layer, image_size)
        offsets = measure_map_offsets(network, config.layer, image_size, config.pool, config.grid)
    shapes = [layer_shapes[layer] for layer in config.layer]
    return [
        _PooledLayer(compute_pooled_size(size, config.pool, config.grid), channel_count, offset)
        for (size, _, channel_count), offset in zip(shapes, offsets, strict=True)
    ]


def check_readout(*, readout: ReadoutConfig, check: Path) -> None:
    """Check that a readout's class exists and accepts its options."""
    from cortexfit.readouts.building import validate_readout_options

    validate_readout_options(readout)
    write_json(check, readout.name)


def check_strategies(
    *,
    study: str,
    strategies: list[Strategy],
    image_size: int,
    ensemble_readouts: list[ReadoutConfig],
    shapes: Path | None,
    check: Path,
) -> None:
    """Try each transform on a random image, and check each selector's options.

    `ensemble_readouts` must each have several members. They are built for the backbone's shape in
    `shapes`.
    """
    sample_shape = (1, image_size, image_size, 3)
    sample = np.random.default_rng(0).integers(256, size=sample_shape, dtype=np.uint8)
    for strategy in strategies:
        for transform in strategy.transforms:
            apply_transform(transform, sample)
        if strategy.select:
            strategy.select.bind_options()
    for readout in ensemble_readouts:
        assert shapes
        _require_ensemble(study, readout, tuple(read_json(shapes)["backbone"]))
    write_json(check, [strategy.name for strategy in strategies])


def _require_ensemble(study: str, readout: ReadoutConfig, feature_shape: tuple[int, ...]) -> None:
    from cortexfit.readouts.building import build_readout

    if build_readout(readout, feature_shape, 1, 0).members < 2:
        raise InputError(
            f"{study} measures the disagreement of an ensemble, but the readout {readout.name} has "
            "1 member. Use paper_ensemble, or {type: factorised, options: {members: 3}}."
        )
