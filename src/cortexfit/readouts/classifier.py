"""A small convolutional classifier, trained with gaudy images as data augmentation."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from cortexfit.device import DeviceConfig
from cortexfit.images.augmentation import Gaudy
from cortexfit.progress import report_progress
from cortexfit.readouts.base import BATCH_SIZE
from cortexfit.storage.array_store import ArrayLike, iterate_batches

CHANNEL_COUNTS = (3, 32, 64, 128, 256)
PEAK_LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
MAX_BATCH_NORM_BATCHES = 32
PIXEL_MIDPOINT = 0.5


def train_classifier(
    pixels: ArrayLike,
    labels: np.ndarray,
    epoch_count: int,
    gaudy_probability: float,
    compute: DeviceConfig,
) -> nn.Module:
    """Train a classifier, drawing from torch's random state.

    Parameters
    ----------
    pixels : uint8 array of shape (n_images, image_size, image_size, 3)
    labels : int array of shape (n_images,)
    epoch_count : int
    gaudy_probability : float
        The probability that an image is made gaudy, drawn independently in each epoch.
    compute : DeviceConfig

    Returns
    -------
    nn.Module
        The model in evaluation mode, for `classify`.
    """
    model = _build_classifier(class_count=int(labels.max()) + 1).to(compute.device)
    image_count = len(labels)
    batch_size = min(BATCH_SIZE, image_count)
    batch_count = image_count // batch_size
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_LEARNING_RATE, total_steps=epoch_count * batch_count + 1
    )
    for _ in report_progress(range(epoch_count), "training the classifier", "epoch"):
        for batch_indices in _sample_batches(image_count, batch_count, batch_size):
            images = _convert_pixels(pixels[batch_indices], compute)
            with compute.autocast():
                logits = model(_augment_images(images, gaudy_probability) - PIXEL_MIDPOINT)
            optimiser.zero_grad()
            targets = compute.to_tensor(labels[batch_indices], torch.long)
            nn.functional.cross_entropy(logits.float(), targets).backward()
            optimiser.step()
            scheduler.step()

    # Running statistics lag after a short training, and more so for low-contrast images.
    batches = _sample_batches(image_count, min(batch_count, MAX_BATCH_NORM_BATCHES), batch_size)
    inputs = (_convert_pixels(pixels[indices], compute) - PIXEL_MIDPOINT for indices in batches)
    update_bn(inputs, model)
    return model.eval()


@torch.no_grad()
def classify(model: nn.Module, pixels: ArrayLike, compute: DeviceConfig) -> np.ndarray:
    """Predict (n_images,) labels from (n_images, image_size, image_size, 3) uint8 `pixels`."""
    with compute.autocast():
        logits = [
            model(_convert_pixels(batch, compute) - PIXEL_MIDPOINT)
            for batch in iterate_batches(pixels, BATCH_SIZE)
        ]
    return torch.cat(logits).argmax(dim=1).cpu().numpy()


def _build_classifier(class_count: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for input_channels, output_channels in pairwise(CHANNEL_COUNTS):
        layers += [
            nn.Conv2d(input_channels, output_channels, 3, padding=1),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.BatchNorm2d(output_channels),
            nn.ReLU(),
        ]
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(CHANNEL_COUNTS[-1], class_count)]
    return nn.Sequential(*layers)


def _sample_batches(image_count: int, batch_count: int, batch_size: int) -> np.ndarray:
    """Draw (batch_count, batch_size) image indices without replacement."""
    indices = torch.randperm(image_count)[: batch_count * batch_size]
    return indices.view(-1, batch_size).numpy()


def _augment_images(images: Tensor, gaudy_probability: float) -> Tensor:
    """Flip each image with probability 0.5, then make it gaudy with `gaudy_probability`."""
    flip_draws, gaudy_draws = torch.rand(2, len(images), 1, 1, 1).to(images.device)
    images = torch.where(flip_draws < 0.5, images.flip(3), images)
    return torch.where(gaudy_draws < gaudy_probability, Gaudy()(images), images)


def _convert_pixels(pixels: np.ndarray, compute: DeviceConfig) -> Tensor:
    """Convert channels-last uint8 pixels to a channels-first tensor in [0, 1]."""
    return compute.to_tensor(pixels).permute(0, 3, 1, 2) / 255
