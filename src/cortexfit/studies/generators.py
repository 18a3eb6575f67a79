"""Training and loading the generator that the `synthesis` selector draws images with."""

from pathlib import Path

import safetensors.torch

from cortexfit.config.stimuli import Transform
from cortexfit.config.strategies import GeneratorConfig, Strategy
from cortexfit.device import DeviceConfig
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.readouts.base import set_torch_seed
from cortexfit.seeds import derive_seed
from cortexfit.selection.context import ImageGenerator
from cortexfit.selection.generator import Generator, train_generator_network
from cortexfit.storage.atomic import copy_atomically, lock_directory, read_json, write_atomically
from cortexfit.storage.workspace import Workspace


def train_generator(
    *,
    features: Path,
    training_ids: Path,
    transform: Transform,
    config: GeneratorConfig,
    seed: int,
    code_version: list[int],
    generator: Path,
    workspace: Workspace,
) -> None:
    """Train a generator that inverts the backbone's features.

    Parameters
    ----------
    features
        The manifest of the backbone's features.
    training_ids
        A JSON file whose list `training` starts with the images to train on.
    """
    source = FeatureSource.from_manifest(features, workspace)
    ids = read_json(training_ids)["training"][: config.images]
    checkpoint_directory = workspace.get_store_directory(
        "checkpoints",
        ["generator", code_version, workspace.precision, config, seed],
        [source.identity, source.preprocessing, transform, ids],
    )
    checkpoint = checkpoint_directory / "generator.safetensors"
    with lock_directory(checkpoint_directory):
        if not checkpoint.exists():
            model = _train_model(source, Stimuli(ids, transform), config, seed)
            with write_atomically(checkpoint) as temporary_path:
                safetensors.torch.save_file(model.state_dict(), temporary_path)
    copy_atomically(checkpoint, generator)


def _train_model(
    source: FeatureSource, stimuli: Stimuli, config: GeneratorConfig, seed: int
) -> Generator:
    features = source.get_values(stimuli)
    pixels = source.get_pixels(stimuli)
    device_config = DeviceConfig.choose(source.workspace.device, source.workspace.precision)
    with set_torch_seed(derive_seed(seed, "generator")):
        model = Generator(features.row_shape, source.preprocessing.image_size, config.width)
        model.to(device_config.device)
        train_generator_network(
            model, source.extract_features, features, pixels, config.steps, device_config
        )
    return model


def load_generator(
    file: Path,
    strategy: Strategy,
    backbone: FeatureSource,
    feature_shape: tuple[int, ...],
    device: str,
) -> ImageGenerator:
    """Load the generator that `train_generator` wrote for `strategy`."""
    width = strategy.generator_config.width
    model = Generator(feature_shape, backbone.preprocessing.image_size, width)
    model.load_state_dict(safetensors.torch.load_file(file))
    return ImageGenerator(model.to(device).requires_grad_(False), backbone.extract_features)
