"""Gradient ascent on a fitted model's responses, within a display's range and a contrast budget."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms.functional import gaussian_blur

from cortexfit.config.exciting_images import ExcitingImages
from cortexfit.progress import report_progress

BATCH_SIZE = 8
# Blurred gradients and random shifts keep the ascent from exploiting fine detail to which only the
# network is sensitive. These are fractions of the image's width, at the first and the last step.
BLUR_SDS = (0.02, 0.005)
MAX_SHIFT = 0.02
# The root-mean-square change of the first and the last step, as a fraction of the contrast budget.
STEP_SIZES = (0.3, 0.1)
# In the same unit. Units that are silent for a uniform image would otherwise have no gradient.
INITIAL_NOISE = 0.5


def synthesise_exciting_images(
    model: Callable[[Tensor], Tensor],
    neuron_indices: Sequence[int],
    config: ExcitingImages,
    background: int,
    opacity: Tensor,
    rng: np.random.Generator,
) -> np.ndarray:
    """Find, for each neuron, an image that maximises its predicted response.

    Parameters
    ----------
    model
        A differentiable map from (n_images, 3, size, size) values in [0, 1] to responses.
    neuron_indices
        Columns of the model's output.
    config
        The contrast budget, the range of levels and the step count.
    background
        The grey level from which the ascent starts, and from which contrast is measured.
    opacity
        The (size, size) aperture through which the model sees an image, on the model's device.
    rng
        Draws the shifts, and the noise that the ascent starts from.

    Returns
    -------
    np.ndarray
        Uint8 images of shape (len(neuron_indices), size, size, 3), without the aperture.
    """
    batches = []
    for start in report_progress(range(0, len(neuron_indices), BATCH_SIZE), "exciting", "batch"):
        columns = list(neuron_indices[start : start + BATCH_SIZE])
        differences = _ascend_gradient(model, columns, config, background / 255, opacity, rng)
        # Rounding towards the background keeps an image within its budget.
        pixels = background + (255 * differences).trunc()
        batches.append(pixels.byte().permute(0, 2, 3, 1).cpu().numpy())
    return np.concatenate(batches)


def _ascend_gradient(
    model: Callable[[Tensor], Tensor],
    columns: list[int],
    config: ExcitingImages,
    background: float,
    opacity: Tensor,
    rng: np.random.Generator,
) -> Tensor:
    """Return (len(columns), 3, size, size) differences from `background`."""
    size = len(opacity)
    lowest, highest = (level / 255 - background for level in config.levels)
    max_shift = round(MAX_SHIFT * size)
    noise = rng.normal(0, INITIAL_NOISE * config.contrast, (len(columns), 3, size, size))
    differences = torch.as_tensor(noise).to(opacity)
    for blur_sd, step_size in zip(
        np.geomspace(*BLUR_SDS, config.steps) * size,
        np.linspace(*STEP_SIZES, config.steps) * config.contrast,
        strict=True,
    ):
        inputs = differences.requires_grad_()
        shifts = rng.integers(-max_shift, max_shift + 1, 2).tolist()
        responses = model(background + (opacity * inputs).roll(shifts, dims=(2, 3)))
        (gradient,) = torch.autograd.grad(responses[:, columns].trace(), inputs)
        gradient = gaussian_blur(gradient, 2 * int(2 * blur_sd + 1) + 1, float(blur_sd))
        differences = inputs.detach() + step_size * gradient / _compute_rms(gradient)
        differences = differences.clamp(lowest, highest)
        differences *= (config.contrast / _compute_rms(differences)).clamp(max=1)
    return differences


def _compute_rms(images: Tensor) -> Tensor:
    """Return each image's root mean square, which is never 0, with shape (n_images, 1, 1, 1)."""
    return images.square().mean(dim=(1, 2, 3), keepdim=True).sqrt().clamp(min=1e-20)
