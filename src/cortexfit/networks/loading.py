"""Building a network, fetching its weights once, and loading it offline."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pooch
import safetensors.torch
import timm
import torch
from torch import nn

from cortexfit.config import compact_v4
from cortexfit.config.networks import HUB_PREFIXES, NetworkConfig
from cortexfit.errors import format_truncated_list
from cortexfit.networks import baselines, cornet
from cortexfit.networks.architectures import (
    TORCHVISION_PREFIX,
    build_architecture,
    get_torchvision_weights,
    resolve_torchvision_name,
)
from cortexfit.networks.checkpoints import (
    CHECKPOINT_SUFFIXES,
    StateDict,
    find_checkpoint_file,
    read_checkpoint,
)
from cortexfit.networks.compact_v4 import read_released_weights
from cortexfit.networks.download_logs import wrap_download_errors
from cortexfit.networks.file_names import DESCRIPTION_FILE, WEIGHTS_FILE
from cortexfit.networks.layouts import LAYOUT_VERSION, set_layout_version
from cortexfit.networks.state_loading import add_version_metadata, load_checkpoint_state
from cortexfit.networks.timm_configs import TimmConfig, download_timm_config, read_timm_config
from cortexfit.storage.atomic import read_json, write_atomically, write_json
from cortexfit.storage.digests import compute_file_sha256

WEIGHTS_URLS = cornet.URLS | {compact_v4.NAME: compact_v4.URL}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedNetwork:
    """A frozen network in evaluation mode, with its preprocessing.

    Attributes
    ----------
    name
        The `network` value of its config.
    module
        Takes normalised images of shape (n_images, 3, height, width).
    mean, std
        The per-channel normalisation of images in 0-1.
    input_size
        The default image height and width in pixels.
    missing_tensors
        The state dict keys that the checkpoint lacked. These tensors are NaN.
    """

    name: str
    module: nn.Module
    mean: tuple[float, ...]
    std: tuple[float, ...]
    input_size: int
    missing_tensors: tuple[str, ...] = ()


def build_network(config: NetworkConfig, timm_config: TimmConfig | None = None) -> LoadedNetwork:
    """Build the network with seeded random weights, or with those that a user's builder loads."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        module, preprocessing = build_architecture(config, timm_config)
    return LoadedNetwork(
        name=config.network,
        module=module.eval().requires_grad_(False),
        mean=tuple(config.mean or preprocessing["mean"]),
        std=tuple(config.std or preprocessing["std"]),
        input_size=preprocessing["input_size"][-1],
    )


def fetch_network(config: NetworkConfig, output_directory: Path) -> None:
    """Download or read the weights, and write `WEIGHTS_FILE` and `DESCRIPTION_FILE`.

    Raises
    ------
    InputError
        If the weights cannot be downloaded or read, or do not match the architecture.
    """
    checkpoint_file = _find_checkpoint_file(config)
    timm_config = read_timm_config(checkpoint_file) if checkpoint_file else None
    if timm_config is None and config.network.startswith(HUB_PREFIXES):
        timm_config = download_timm_config(config.network)
    network = build_network(config, timm_config)
    state = (
        _read_state(config, checkpoint_file, str(checkpoint_file))
        if checkpoint_file
        else _fetch_state(config, output_directory)
    )
    missing_tensors = []
    if state is not None:
        source = str(config.checkpoint or config.url or config.network)
        missing_tensors = load_checkpoint_state(network.module, state, source)
        if missing_tensors:
            logger.warning(
                "%s has no matching weights for %s. Layers that depend on them are unavailable.",
                source,
                format_truncated_list(missing_tensors, 3),
            )
    weights_path = output_directory / WEIGHTS_FILE
    # safetensors rejects tensors that are non-contiguous or share memory.
    tensors = {
        key: tensor.contiguous().clone() for key, tensor in network.module.state_dict().items()
    }
    with write_atomically(weights_path) as temporary_path:
        safetensors.torch.save_file(tensors, temporary_path)
    description = {
        "label": config.select_fields(NetworkConfig).label,
        "sha256": compute_file_sha256(weights_path),
        "mean": network.mean,
        "std": network.std,
        "input_size": network.input_size,
        "missing_tensors": missing_tensors,
        "timm_config": timm_config,
        "layout_version": LAYOUT_VERSION,
    }
    write_json(output_directory / DESCRIPTION_FILE, description)


def load_network(config: NetworkConfig, directory: Path) -> LoadedNetwork:
    """Load the network that `fetch_network` wrote to `directory`."""
    description = read_json(directory / DESCRIPTION_FILE)
    # Models that cortexfit has saved earlier can lack the keys that are read with a default.
    module = build_network(config, description.get("timm_config")).module
    set_layout_version(module, description.get("layout_version", 1))
    state = safetensors.torch.load_file(directory / WEIGHTS_FILE)
    module.load_state_dict(add_version_metadata(state, module))
    return LoadedNetwork(
        name=config.network,
        module=module,
        mean=tuple(description["mean"]),
        std=tuple(description["std"]),
        input_size=description["input_size"],
        missing_tensors=tuple(description.get("missing_tensors", ())),
    )


def _find_checkpoint_file(config: NetworkConfig) -> Path | None:
    if not config.checkpoint:
        return None
    return find_checkpoint_file(config.checkpoint, config.network.removeprefix(TORCHVISION_PREFIX))


def _read_state(config: NetworkConfig, file: Path, source: str) -> StateDict:
    if config.network == compact_v4.NAME and file.suffix not in CHECKPOINT_SUFFIXES:
        return read_released_weights(file, source)
    return read_checkpoint(file)


def _fetch_state(config: NetworkConfig, download_directory: Path) -> StateDict | None:
    """Download the weights of `config`, or return None to retain those of `build_network`."""
    has_published_weights = not config.builder and config.network not in baselines.BUILDERS
    requires_download = config.url or (config.pretrained and has_published_weights)
    if not requires_download:
        return None
    remedy = (
        "Run with an internet connection, set `checkpoint: PATH` to a local file, or choose "
        "another network."
    )
    with wrap_download_errors(f"the weights of {config.network}", remedy):
        return _download_state(config, download_directory)


def _download_state(config: NetworkConfig, download_directory: Path) -> StateDict:
    if url := config.url or WEIGHTS_URLS.get(config.network):
        download_path = Path(pooch.retrieve(url, known_hash=None, path=download_directory))
        try:
            return _read_state(config, download_path, url)
        finally:
            download_path.unlink()
    if torchvision_name := resolve_torchvision_name(config.network):
        weights = get_torchvision_weights(torchvision_name)
        return weights.get_state_dict(check_hash=True, weights_only=True)
    return timm.create_model(config.network, pretrained=True).state_dict()
