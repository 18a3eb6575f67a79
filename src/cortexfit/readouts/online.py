"""The paper's online training: momentum SGD on each session's images, with no replay."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import Readout, shuffle_into_batches
from cortexfit.storage.array_store import ArrayLike

EPOCHS_PER_SESSION = 5
GRADIENT_CLIP_VALUE = 100.0

Activation = Literal["linear", "relu", "sigmoid"]
ACTIVATIONS = {"linear": nn.Identity, "relu": nn.ReLU, "sigmoid": nn.Sigmoid}


class OnlineReadout(Readout):
    """A readout that trains on one session at a time.

    Its `state_dict` includes the SGD velocities, so training resumes exactly from a checkpoint.
    """

    momentum = 0.7

    def register_velocities(self) -> None:
        """Register a velocity buffer per parameter. Call this after creating all parameters."""
        self.velocities = nn.Module()
        for index, parameter in enumerate(self.parameters()):
            self.velocities.register_buffer(str(index), torch.zeros_like(parameter))

    def fit_normalization(self, features: ArrayLike) -> None:
        """Estimate input statistics from the first session's `features`, before training."""

    def update_batch_norm(self, batches: Iterable[Tensor], compute: DeviceConfig) -> None:
        """Recompute batch-norm statistics from `batches` of features, after training on them."""

    def partial_fit(
        self,
        features: Tensor,
        responses: Tensor,
        learning_rate: float,
        rng: np.random.Generator,
        compute: DeviceConfig,
    ) -> None:
        """Train for EPOCHS_PER_SESSION epochs on one session.

        Parameters
        ----------
        features : Tensor of shape (n_images, height, width, channels)
        responses : Tensor of shape (n_images, n_neurons)
        learning_rate : float
        rng : np.random.Generator
            Shuffles the images.
        compute : DeviceConfig
        """
        self.train()
        epoch_batches = sample_epoch_batches(len(features), rng, features.device)
        for indices in epoch_batches.flatten(0, 1):
            self.step(features.index_select(0, indices), responses[indices], learning_rate, compute)
        last_epoch = (features.index_select(0, indices) for indices in epoch_batches[-1])
        self.update_batch_norm(last_epoch, compute)

    def step(
        self, features: Tensor, responses: Tensor, learning_rate: float, compute: DeviceConfig
    ) -> None:
        """Apply one SGD step on the mean squared error of a batch."""
        with compute.autocast():
            predicted = self(features)
        self.update_parameters(nn.functional.mse_loss(predicted.float(), responses), learning_rate)

    def update_parameters(self, loss: Tensor, learning_rate: float) -> None:
        """Apply one SGD step on `loss` to all parameters."""
        parameters = list(self.parameters())
        apply_sgd_step(loss, parameters, self.velocities.buffers(), learning_rate, self.momentum)


def sample_epoch_batches(
    image_count: int, rng: np.random.Generator, device: torch.device
) -> Tensor:
    """Shuffle a session's images into batches. Each epoch drops its incomplete batch.

    Returns
    -------
    Tensor of shape (EPOCHS_PER_SESSION, n_batches, batch_size)
        Image indices, on `device`.
    """
    epochs = [shuffle_into_batches(np.arange(image_count), rng) for _ in range(EPOCHS_PER_SESSION)]
    return torch.as_tensor(np.stack(epochs), device=device)


def apply_sgd_step(
    loss: Tensor,
    parameters: Sequence[Tensor],
    velocities: Iterable[Tensor],
    learning_rate: float,
    momentum: float,
) -> None:
    """Update `parameters` and `velocities` in place, with elementwise gradient clipping."""
    gradients = torch.autograd.grad(loss, parameters)
    with torch.no_grad():
        for parameter, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
            velocity.mul_(momentum).add_(gradient.clamp(-GRADIENT_CLIP_VALUE, GRADIENT_CLIP_VALUE))
            parameter.sub_(velocity, alpha=learning_rate)
