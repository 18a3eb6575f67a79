"""Extraction of layer activations from images, and their pooling into features."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cortexfit.device import DeviceConfig, use_exact_cudnn
from cortexfit.errors import InputError
from cortexfit.networks.folding import fold_batch_norms
from cortexfit.networks.layers import capture_activations, resolve_channel_axes
from cortexfit.networks.loading import LoadedNetwork

# Pixels per batch, by device. The activations of about four 224-pixel images fit in a CPU's cache.
BATCH_PIXELS = {"cpu": 4 * 224**2, "mps": 32 * 224**2, "cuda": 128 * 224**2}


class FeatureExtractor(nn.Module):
    """A differentiable module from images to the activations of selected layers.

    Parameters
    ----------
    network
        The source network. It is copied, and the original is not modified.
    layers
        Layer names, in the syntax of `cortexfit.networks.layers`.
    image_size
        The height and width in pixels to which input images are resized.
    device_config
        The device and precision of the forward pass.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        network: LoadedNetwork,
        layers: Sequence[str],
        image_size: int,
        device_config: DeviceConfig,
    ) -> None:
        super().__init__()
        self.network_name = network.name
        self.layers = list(layers)
        self.image_size = image_size
        self.device_config = device_config
        device = device_config.device
        self.network = fold_batch_norms(network.module, layers, image_size)
        resolve_channel_axes(self.network, layers, image_size)
        self.network.to(device, device_config.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.register_buffer("mean", torch.tensor(network.mean, device=device).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(network.std, device=device).view(3, 1, 1))

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Return each layer's (n, y, x, channel) map for (n, 3, height, width) images in 0-1."""
        size = (self.image_size, self.image_size)
        if images.shape[2:] != size:
            images = functional.interpolate(images, size, mode="bilinear", antialias=True)
        normalised = (images - self.mean) / self.std
        inputs = normalised.to(self.device_config.dtype, memory_format=torch.channels_last)
        with use_exact_cudnn() if self.device_config.device == "cuda" else nullcontext():
            return capture_activations(self.network, self.layers, inputs)

    def extract_features(self, images: Tensor, pool: int | None, grid: int) -> Tensor:
        """Apply `pool_and_stack` to the maps of (n, 3, height, width) images in 0-1."""
        activations = self(images)
        return pool_and_stack([activations[layer] for layer in self.layers], pool, grid)

    def iterate_activations(self, images: np.ndarray) -> Iterator[dict[str, Tensor]]:
        """Yield each layer's maps for (n, height, width, 3) images in 0-255, batch by batch."""
        device = self.device_config.device
        batch_size = max(1, BATCH_PIXELS[device] // self.image_size**2)
        for start in range(0, len(images), batch_size):
            batch = torch.as_tensor(images[start : start + batch_size]).to(device)
            image_count = len(batch)
            if device == "cpu" and image_count < batch_size:
                # Rounding depends on the batch shape, and an image's features must not.
                padding = batch[:1].expand(batch_size - image_count, -1, -1, -1)
                batch = torch.cat([batch, padding])
            with torch.no_grad():
                activations = self(batch.permute(0, 3, 1, 2) / 255)
            yield {layer: maps[:image_count] for layer, maps in activations.items()}


def compute_pooled_size(map_size: int, pool: int | None, grid: int) -> int:
    """Return the height and width to which `pool_and_stack` pools a square map of `map_size`."""
    if pool:
        return max(1, map_size // pool)
    return min(map_size, grid)


def pool_and_stack(layer_maps: Sequence[Tensor], pool: int | None, grid: int) -> Tensor:
    """Pool each layer's maps, upsample them to the largest size, and concatenate their channels.

    Parameters
    ----------
    layer_maps
        One (n_images, y, x, channel) tensor per layer.
    pool
        The window size of average pooling, or None to pool by `grid`.
    grid
        The maximum height and width of the output if `pool` is None.

    Returns
    -------
    Tensor
        Float32 features of shape (n_images, y, x, channel).
    """
    pooled = [_pool_maps(maps.permute(0, 3, 1, 2).float(), pool, grid) for maps in layer_maps]
    return stack_maps([maps.permute(0, 2, 3, 1) for maps in pooled])


def stack_maps(layer_maps: Sequence[Tensor]) -> Tensor:
    """Upsample (n_images, y, x, channel) maps to the largest size, and concatenate the channels."""
    channels_first = [maps.permute(0, 3, 1, 2) for maps in layer_maps]
    largest_size = max(maps.shape[2:] for maps in channels_first)
    upsampled = [_upsample_maps(maps, largest_size) for maps in channels_first]
    return torch.cat(upsampled, dim=1).permute(0, 2, 3, 1)


def extract_pooled_features(
    extractor: FeatureExtractor, images: np.ndarray, pool: int | None, grid: int
) -> np.ndarray:
    """Extract features in batches, without gradients, in the float16 format of the cache.

    Parameters
    ----------
    extractor
        The network and its layers.
    images
        Uint8 images of shape (n_images, height, width, 3).
    pool, grid
        See `pool_and_stack`.

    Returns
    -------
    np.ndarray
        Float16 features of shape (n_images, y, x, channel).

    Raises
    ------
    InputError
        If a feature is NaN or overflows float16.
    """
    features = torch.cat(
        [
            pool_and_stack([activations[layer] for layer in extractor.layers], pool, grid).half()
            for activations in extractor.iterate_activations(images)
        ]
    )
    if not torch.isfinite(features.abs().max()):
        raise InputError(
            f"{extractor.network_name} outputs NaN or values beyond 65,504 (the float16 maximum) "
            f"at {', '.join(extractor.layers)}. Check its weights and its `mean` and `std`."
        )
    return features.contiguous().cpu().numpy()


def _pool_maps(maps: Tensor, pool: int | None, grid: int) -> Tensor:
    """Average-pool (n, channel, y, x) maps by the window `pool`, or else to at most `grid`."""
    if pool:
        return functional.avg_pool2d(maps, min(pool, *maps.shape[2:]))
    if max(maps.shape[2:]) > grid:
        return functional.adaptive_avg_pool2d(maps, grid)
    return maps


def _upsample_maps(maps: Tensor, size: torch.Size) -> Tensor:
    if maps.shape[2:] == size:
        return maps
    return functional.interpolate(maps.float(), size, mode="bilinear").to(maps.dtype)
