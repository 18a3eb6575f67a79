"""Where on the image a feature map's positions lie.

A strided convolution centres each output on the first pixel of its cell, so a ResNet's deeper maps
are displaced from the image by about half a cell.
"""

import torch

from cortexfit.features.extraction import pool_and_stack
from cortexfit.networks.layers import capture_activations
from cortexfit.networks.loading import LoadedNetwork

PROBE_COUNT = 4
PROBE_CONTRAST = 0.25
# The s.d. of the Gaussian window of each probe, as a fraction of the image's width.
PROBE_SD = 0.1
PROBE_TEXTURE_SIZE = 16


@torch.no_grad()
def measure_map_offsets(
    network: LoadedNetwork, layers: list[str], image_size: int, pool: int | None, grid: int
) -> list[tuple[float, float]]:
    """Find where each layer's pooled map responds to random textures at the image's centre.

    Returns
    -------
    list of (y, x)
        For each layer, the fractions of the width that convert a position on its map to one on
        the image when they are added.
    """
    images = 0.5 + PROBE_CONTRAST * _create_probes(image_size)
    mean, std = torch.tensor([network.mean, network.std]).view(2, 3, 1, 1)
    activations = capture_activations(network.module, layers, (images - mean) / std)
    offsets = []
    for layer in layers:
        maps = pool_and_stack([activations[layer]], pool, grid)
        energy = (maps[1:] - maps[0]).square().sum(dim=(0, 3)).nan_to_num() + 1e-30
        y, x = (-_compute_centroid(energy.sum(dim=axis)) for axis in (1, 0))
        offsets.append((y, x))
    return offsets


def _create_probes(image_size: int) -> torch.Tensor:
    """Return a blank image, windowed textures, and their rotations by 180 degrees."""
    generator = torch.Generator().manual_seed(0)
    shape = (PROBE_COUNT, 3, PROBE_TEXTURE_SIZE, PROBE_TEXTURE_SIZE)
    textures = torch.randn(shape, generator=generator)
    textures = torch.nn.functional.interpolate(textures, image_size, mode="bilinear")
    profile = (-_compute_cell_centres(image_size).square() / (2 * PROBE_SD**2)).exp()
    probes = textures * profile[:, None] * profile
    return torch.cat([torch.zeros_like(probes[:1]), probes, probes.flip(2, 3)])


def _compute_centroid(profile: torch.Tensor) -> float:
    return float(profile @ _compute_cell_centres(len(profile)) / profile.sum())


def _compute_cell_centres(size: int) -> torch.Tensor:
    """Return positions as fractions of the width, with the origin at the centre."""
    return (torch.arange(size) + 0.5) / size - 0.5
