"""A generator from a backbone's features to images, after Dosovitskiy & Brox (2016)."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil, log2

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cortexfit.device import DeviceConfig
from cortexfit.progress import report_progress
from cortexfit.readouts.base import Standardise
from cortexfit.readouts.muon import Muon
from cortexfit.storage.array_store import ArrayLike

BATCH_SIZE = 16
LEARNING_RATE = 5e-3
DISCRIMINATOR_LEARNING_RATE = 2e-3
MIN_CHANNEL_COUNT = 16
RESIDUAL_BLOCK_COUNT = 2
# Convolutions at full resolution are slow, so the last layer emits patches of this width.
PATCH_SIZE = 4
PERCEPTUAL_LOSS_WEIGHT = 0.1
ADVERSARIAL_LOSS_WEIGHT = 0.01
# The perceptual and adversarial losses are slower to compute, so they start after this fraction
# of the steps, when colours and layout are approximately correct.
PIXEL_LOSS_ONLY_FRACTION = 0.85


class Generator(nn.Module):
    """Maps channels-last features to (n_images, 3, image_size, image_size) images in [0, 1].

    Parameters
    ----------
    feature_shape : (height, width, channels)
    image_size : int
    width : int
        The channel count of the first layer. It halves with each doubling of the resolution.
    """

    def __init__(self, feature_shape: tuple[int, ...], image_size: int, width: int) -> None:
        super().__init__()
        row_count, _, channel_count = feature_shape
        doubling_count = max(1, ceil(log2(image_size / (PATCH_SIZE * row_count))))
        widths = [max(MIN_CHANNEL_COUNT, width // 2**level) for level in range(doubling_count)]
        layers = [*_build_upsampling_layers(channel_count, widths[0], kernel_size=1), nn.GELU()]
        layers += [_ResidualBlock(widths[0]) for _ in range(RESIDUAL_BLOCK_COUNT)]
        for input_channels, output_channels in pairwise(widths):
            layers += [*_build_upsampling_layers(input_channels, output_channels), nn.GELU()]
        layers += _build_upsampling_layers(widths[-1], 3, factor=PATCH_SIZE)
        self.image_size = image_size
        self.standardise = Standardise(channel_count)
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        logits = self.layers(self.standardise(features).permute(0, 3, 1, 2)).float()
        if logits.shape[2] != self.image_size:
            logits = functional.interpolate(logits, self.image_size, mode="bilinear")
        return logits.sigmoid()


class _ResidualBlock(nn.Conv2d):
    def __init__(self, channel_count: int) -> None:
        super().__init__(channel_count, channel_count, 3, padding=1)

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + functional.gelu(super().forward(inputs))


def train_generator_network(
    generator: Generator,
    extract_features: Callable[[Tensor], Tensor],
    features: ArrayLike,
    pixels: ArrayLike,
    step_count: int,
    compute: DeviceConfig,
) -> None:
    """Train `generator` in place by pixel, perceptual and adversarial losses.

    The discriminator's weights and the batches are drawn from torch's random state.

    Parameters
    ----------
    generator : Generator
    extract_features : callable
        The differentiable backbone, from images in [0, 1] to features.
    features : array of shape (n_images, height, width, channels)
    pixels : uint8 array of shape (n_images, image_size, image_size, 3)
    step_count : int
    compute : DeviceConfig
    """
    discriminator = _build_discriminator().to(compute.device)
    generator.standardise.calibrate(features)
    parameters = list(generator.parameters())
    *hidden_kernels, output_kernel = (parameter for parameter in parameters if parameter.ndim > 1)
    biases = [parameter for parameter in parameters if parameter.ndim == 1]
    muon = Muon(hidden_kernels, weight_decay=0, dtype=compute.dtype)
    adam = torch.optim.Adam([output_kernel, *biases], betas=(0.9, 0.99), fused=True)
    discriminator_optimiser = torch.optim.Adam(
        discriminator.parameters(), DISCRIMINATOR_LEARNING_RATE, betas=(0.5, 0.99), fused=True
    )
    for step in report_progress(range(step_count), "training the generator", "step"):
        batch_indices = torch.randint(len(features), (BATCH_SIZE,)).numpy()
        batch_features = compute.to_tensor(features[batch_indices])
        real_images = (compute.to_tensor(pixels[batch_indices]) / 255).permute(0, 3, 1, 2)
        uses_all_losses = step >= PIXEL_LOSS_ONLY_FRACTION * step_count
        with compute.autocast():
            generated_images = generator(batch_features)
            loss = functional.l1_loss(generated_images, real_images)
            if uses_all_losses:
                feature_errors = extract_features(generated_images) - batch_features
                perceptual_loss = (feature_errors * generator.standardise.scale).square().mean()
                loss = loss + PERCEPTUAL_LOSS_WEIGHT * perceptual_loss
                logits = discriminator(generated_images).float()
                loss = loss + ADVERSARIAL_LOSS_WEIGHT * functional.softplus(-logits).mean()
        generator.zero_grad()
        loss.backward(inputs=parameters)
        learning_rate = _compute_learning_rate(step / step_count)
        adam.param_groups[0]["lr"] = learning_rate
        adam.step()
        muon.update_parameters(learning_rate)
        if uses_all_losses:
            _update_discriminator(
                discriminator, discriminator_optimiser, generated_images, real_images, compute
            )


def _update_discriminator(
    discriminator: nn.Module,
    optimiser: torch.optim.Optimizer,
    generated_images: Tensor,
    real_images: Tensor,
    compute: DeviceConfig,
) -> None:
    """Apply one step on the logistic loss, where a positive logit means a real image."""
    with compute.autocast():
        generated_logits = discriminator(generated_images.detach())
        real_logits = discriminator(real_images)
        error_logits = torch.cat([generated_logits, -real_logits]).float()
    optimiser.zero_grad()
    functional.softplus(error_logits).mean().backward()
    optimiser.step()


def _build_upsampling_layers(
    input_channels: int, output_channels: int, kernel_size: int = 3, factor: int = 2
) -> list[nn.Module]:
    """Return a sub-pixel convolution that multiplies the resolution by `factor`."""
    return [
        nn.Conv2d(input_channels, factor**2 * output_channels, kernel_size, padding="same"),
        nn.PixelShuffle(factor),
    ]


def _build_discriminator() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(3, 16, 4, stride=2, padding=1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(16, 32, 4, stride=2, padding=1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(32, 1, 3, padding=1),
    )


def _compute_learning_rate(completed_fraction: float) -> float:
    """Return a piecewise-linear warm-up and decay."""
    return LEARNING_RATE * float(np.interp(completed_fraction, [0, 0.03, 1], [0.1, 1, 0.02]))
