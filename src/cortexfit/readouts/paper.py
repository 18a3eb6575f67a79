"""Cowley & Pillow's readout network: 1,407,588 parameters for 7x7x1024 features, 100 neurons."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil, sqrt
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from cortexfit.device import DeviceConfig
from cortexfit.progress import report_progress
from cortexfit.readouts.base import BATCH_SIZE, Standardise, create_rng_from_torch
from cortexfit.readouts.online import ACTIVATIONS, Activation, OnlineReadout
from cortexfit.readouts.trials import ResponseBlock, Trials
from cortexfit.storage.array_store import ArrayLike

# The schedule of `fit`, which trains on recorded sessions.
PASS_COUNT = 5
EPOCHS_PER_PASS = 2
FIT_LEARNING_RATES = {"linear": 0.08, "relu": 0.1, "sigmoid": 1.0}
MAX_BATCH_NORM_IMAGES = 16 * BATCH_SIZE
# The summed loss is divided by at least this, so one learning rate is stable for any neuron count.
MIN_LOSS_DIVISOR = 100

BatchNorm = Literal["recomputed", "keras"]
# The (epsilon, momentum) of each kind. PyTorch's momentum of 0.01 is Keras's default of 0.99.
BATCH_NORM_SETTINGS = {"recomputed": (1e-5, 0.1), "keras": (1e-3, 0.01)}


class PaperReadout(OnlineReadout):
    """Separable convolutions, learned spatial pooling and a linear head.

    Parameters
    ----------
    feature_shape : (height, width, channels)
    neurons : int
        The neuron count.
    activation : {"linear", "relu", "sigmoid"}
    width : int
        The number of hidden channels.
    depth : int
        The number of separable convolution blocks.
    residual : bool
        Whether each block adds its input before the activation.
    feature_scale : float, optional
        The factor by which the raw features are multiplied. The default standardises each channel.
    batch_norm : {"recomputed", "keras"}
        "keras" predicts with running statistics, which lag behind the weights by many sessions.
        "recomputed" measures them again after training.
    """

    def __init__(
        self,
        feature_shape: tuple[int, int, int],
        neurons: int,
        activation: Activation = "relu",
        width: PositiveInt = 512,
        depth: PositiveInt = 3,
        residual: bool = False,
        feature_scale: PositiveFloat | None = None,
        batch_norm: BatchNorm = "recomputed",
    ) -> None:
        super().__init__()
        row_count, column_count, channel_count = feature_shape
        self.fit_learning_rate = FIT_LEARNING_RATES[activation]
        self.is_standardised = feature_scale is None
        self.recomputes_batch_norm = batch_norm == "recomputed"
        self.standardise = Standardise(channel_count)
        self.standardise.scale.fill_(feature_scale or 1)
        self.gain = _create_depthwise_kernel(channel_count, 1, 1)
        self.weight, self.bias = _create_dense_parameters(width, channel_count)
        blocks = [_SeparableBlock(width, activation, residual, batch_norm) for _ in range(depth)]
        self.blocks = nn.Sequential(*blocks)
        self.spatial = _create_depthwise_kernel(width, row_count, column_count)
        self.spatial_bias = nn.Parameter(torch.zeros(width))
        self.head_weight, self.head_bias = _create_dense_parameters(neurons, width)
        self.register_velocities()

    def forward(self, features: Tensor) -> Tensor:
        embedding = self.embed(features)
        with torch.autocast(features.device.type, enabled=False):
            return nn.functional.linear(embedding, self.head_weight, self.head_bias)

    def embed(self, features: Tensor) -> Tensor:
        """Return the (n_images, width) input of the linear head."""
        # Scaling the weights equals a depthwise 1x1 convolution, and needs no input gradient.
        weight = self.weight * self.gain.view(1, -1)
        hidden = self.standardise(features).permute(0, 3, 1, 2)
        hidden = _apply_pointwise_convolution(hidden, weight, self.bias)
        hidden = self.blocks(hidden)
        # A full-size depthwise convolution equals this weighted sum, which is much faster.
        spatial_weights = self.spatial[:, 0].permute(1, 2, 0).to(hidden.dtype).contiguous()
        pooled = (hidden.permute(0, 2, 3, 1) * spatial_weights).sum((1, 2))
        return pooled.float() + self.spatial_bias

    def compute_gradient_features(self, features: Tensor) -> Tensor:
        return self.embed(features)

    def fit_normalization(self, features: ArrayLike) -> None:
        if self.is_standardised:
            self.standardise.calibrate(features)

    @torch.no_grad()
    def update_batch_norm(self, batches: Iterable[Tensor], compute: DeviceConfig) -> None:
        if not self.recomputes_batch_norm:
            return
        batch_norms = [module for module in self.modules() if isinstance(module, nn.BatchNorm2d)]
        for batch_norm in batch_norms:
            batch_norm.reset_running_stats()
        for batch_count, batch in enumerate(batches, start=1):
            for batch_norm in batch_norms:
                batch_norm.momentum = 1 / batch_count
            with compute.autocast():
                self.embed(batch)

    def fit(self, trials: Trials, compute: DeviceConfig) -> None:
        """Train on the sessions in random order. Each updates the shared layers and its head."""
        rng = create_rng_from_torch()
        z_scores, response_mean, response_sd = trials.standardise_responses()
        # Neurons outside `target_mask` also train the shared layers.
        sessions = list(replace(trials, target_mask=None).iterate_blocks(z_scores))
        self.fit_normalization(trials.features)
        self.train()
        for _ in report_progress(range(PASS_COUNT), "training the paper's readout", "pass"):
            for session_index in np.repeat(rng.permutation(len(sessions)), EPOCHS_PER_PASS):
                self._train_epoch(trials.features, sessions[session_index], rng, compute)

        batch_norm_indices = rng.permutation(len(z_scores))[:MAX_BATCH_NORM_IMAGES]
        batches = (
            compute.to_tensor(trials.features[batch_indices], compute.dtype)
            for batch_indices in _split_into_batches(batch_norm_indices)
        )
        self.update_batch_norm(batches, compute)
        self._rescale_head(compute.to_tensor(response_mean), compute.to_tensor(response_sd))

    def _train_epoch(
        self,
        features: ArrayLike,
        session: ResponseBlock,
        rng: np.random.Generator,
        compute: DeviceConfig,
    ) -> None:
        loss_divisor = max(len(session.neuron_indices), MIN_LOSS_DIVISOR)
        for rows in _split_into_batches(rng.permutation(len(session.image_indices))):
            inputs = compute.to_tensor(features[session.image_indices[rows]], compute.dtype)
            with compute.autocast():
                predicted = self(inputs)[:, session.neuron_indices]
            errors = predicted - compute.to_tensor(session.responses[rows])
            loss = errors.square().mean(0).sum() / loss_divisor
            self.update_parameters(loss, self.fit_learning_rate)

    @torch.no_grad()
    def _rescale_head(self, response_mean: Tensor, response_sd: Tensor) -> None:
        """Convert the head's outputs from z-scores to the units of the responses."""
        self.head_weight.mul_(response_sd[:, None])
        self.head_bias.mul_(response_sd).add_(response_mean)


class _SeparableBlock(nn.Module):
    """A depthwise 3x3 convolution, a pointwise convolution, batch norm and an activation."""

    def __init__(
        self, channel_count: int, activation: Activation, residual: bool, batch_norm: BatchNorm
    ) -> None:
        super().__init__()
        self.residual = residual
        self.depthwise = _create_depthwise_kernel(channel_count, 3, 3)
        self.weight, self.bias = _create_dense_parameters(channel_count, channel_count)
        self.norm = nn.BatchNorm2d(channel_count, *BATCH_NORM_SETTINGS[batch_norm])
        self.activation = ACTIVATIONS[activation]()

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = nn.functional.conv2d(inputs, self.depthwise, padding=1, groups=inputs.shape[1])
        hidden = self.norm(_apply_pointwise_convolution(hidden, self.weight, self.bias))
        if self.residual:
            hidden = inputs + hidden
        return self.activation(hidden)


def _apply_pointwise_convolution(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Map the channels of channels-first `inputs` linearly, with the faster of two kernels."""
    if inputs.is_cpu and torch.is_autocast_enabled("cpu"):
        return nn.functional.conv2d(inputs, weight[:, :, None, None], bias)
    return nn.functional.linear(inputs.permute(0, 2, 3, 1), weight, bias).permute(0, 3, 1, 2)


def _create_glorot_parameter(shape: tuple[int, ...], fan_sum: int) -> nn.Parameter:
    """Draw Glorot-uniform weights, where `fan_sum` is fan-in plus fan-out."""
    bound = sqrt(6 / fan_sum)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def _create_depthwise_kernel(channel_count: int, height: int, width: int) -> nn.Parameter:
    """Initialise as Keras does: its fan-in counts all channels, giving much smaller weights."""
    fan_sum = height * width * (channel_count + 1)
    return _create_glorot_parameter((channel_count, 1, height, width), fan_sum)


def _create_dense_parameters(
    output_count: int, input_count: int
) -> tuple[nn.Parameter, nn.Parameter]:
    """Return a Glorot-uniform weight and a zero bias."""
    weight = _create_glorot_parameter((output_count, input_count), output_count + input_count)
    return weight, nn.Parameter(torch.zeros(output_count))


def _split_into_batches(indices: np.ndarray) -> list[np.ndarray]:
    """Split `indices` into nearly equal batches of at most BATCH_SIZE."""
    return np.array_split(indices, ceil(len(indices) / BATCH_SIZE))
