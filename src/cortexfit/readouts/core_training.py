"""Training of the shared core: Muon for its hidden matrices, AdamW for the other parameters."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cortexfit.device import DeviceConfig
from cortexfit.progress import report_progress
from cortexfit.readouts.base import (
    BATCH_SIZE,
    Standardise,
    create_rng_from_torch,
    shuffle_into_batches,
)
from cortexfit.readouts.core import Core
from cortexfit.readouts.muon import Muon
from cortexfit.storage.array_store import ArrayLike, iterate_batches

LEARNING_RATE = 3e-3
MASK_LEARNING_RATE = 0.1
EPOCH_COUNT = 9
MIN_STEP_COUNT = 200
WARM_UP_FRACTION = 0.1
# Validation images are held out for this fraction of the steps, then join the training images.
VALIDATION_PHASE_FRACTION = 0.6
VALIDATION_CHECK_COUNT = 6
MAX_CHECKS_WITHOUT_IMPROVEMENT = 3


@dataclass(frozen=True)
class TrainingTargets:
    """The responses that a core is trained to predict.

    Attributes
    ----------
    responses : array of shape (n_images, n_neurons)
        Standardised responses, NaN where not recorded.
    weights : array of shape (n_images, n_neurons)
        Loss weights.
    validation_mask : bool array of shape (n_images,)
    zero_level : array of shape (n_neurons,), optional
        The standardised value of a zero count. If given, the loss is Poisson instead of squared.
    """

    responses: np.ndarray
    weights: np.ndarray
    validation_mask: np.ndarray
    zero_level: np.ndarray | None = None

    def compute_loss(
        self, predicted: Tensor, image_indices: np.ndarray, compute: DeviceConfig
    ) -> Tensor:
        """Return the weighted mean loss of `predicted`, which has one row per image index."""
        observed = compute.to_tensor(np.nan_to_num(self.responses[image_indices]))
        weights = compute.to_tensor(self.weights[image_indices])
        if self.zero_level is None:
            losses = (predicted - observed).square()
        else:
            zero_level = compute.to_tensor(self.zero_level)
            rate = torch.nn.functional.softplus(predicted - zero_level, beta=10) + 1e-3
            # This factor gives the curvature of the squared loss at the mean rate.
            loss_scale = 2 * -zero_level
            losses = loss_scale * (rate - (observed - zero_level) * rate.log())
        return (losses * weights).sum() / weights.sum().clamp(min=1e-6)


class _Checkpoint(NamedTuple):
    state: dict[str, Tensor]
    validation_predictions: Tensor


def train_core(
    core: Core,
    standardise: Standardise,
    features: ArrayLike,
    targets: TrainingTargets,
    step_count: int | None,
    compute: DeviceConfig,
) -> np.ndarray:
    """Train `core` in place: first without the validation images, then on all images.

    If the validation loss stops decreasing, the first phase ends early at its best checkpoint,
    and the second phase anneals the learning rate in half as many steps.

    Parameters
    ----------
    core : Core
    standardise : Standardise
        Already calibrated on `features`.
    features : array of shape (n_images, height, width, channels)
    targets : TrainingTargets
    step_count : int or None
        None trains for EPOCH_COUNT epochs, and at least MIN_STEP_COUNT steps.
    compute : DeviceConfig

    Returns
    -------
    array of shape (n_validation_images, n_neurons)
        Standardised predictions from the end of the first phase, so they are held out.
    """
    step_count = step_count or max(MIN_STEP_COUNT, EPOCH_COUNT * len(features) // BATCH_SIZE)
    trainer = _CoreTrainer(core, standardise, features, targets, step_count, compute)
    validation_schedule, final_schedule = np.split(
        _create_schedule(step_count), [int(VALIDATION_PHASE_FRACTION * step_count)]
    )
    validation_indices = np.flatnonzero(targets.validation_mask)
    training_indices = np.flatnonzero(~targets.validation_mask)

    best_loss = np.inf
    best_checkpoint = None
    checks_without_improvement = 0
    segments = np.array_split(validation_schedule, VALIDATION_CHECK_COUNT)
    for segment in report_progress(segments, "training the core", "segment"):
        trainer.run_steps(training_indices, segment)
        predictions = trainer.predict(validation_indices)
        loss = float(targets.compute_loss(predictions, validation_indices, compute))
        if loss <= best_loss:
            best_loss = loss
            best_checkpoint = _Checkpoint(deepcopy(core.state_dict()), predictions)
            checks_without_improvement = 0
            continue
        checks_without_improvement += 1
        if checks_without_improvement == MAX_CHECKS_WITHOUT_IMPROVEMENT and best_checkpoint:
            core.load_state_dict(best_checkpoint.state)
            predictions = best_checkpoint.validation_predictions
            final_schedule = final_schedule[::2]
            break

    trainer.run_steps(np.arange(len(features)), final_schedule)
    return predictions.cpu().numpy()


def _create_schedule(step_count: int) -> np.ndarray:
    """Return each step's learning-rate multiplier: linear warm-up to 1, then linear decay."""
    breakpoints = [0, WARM_UP_FRACTION * step_count, step_count + 1]
    return np.interp(np.arange(1, step_count + 1), breakpoints, [0, 1, 0])


def _create_optimisers(
    core: Core, weight_decay: float, dtype: torch.dtype
) -> tuple[Muon, torch.optim.AdamW]:
    """Assign the hidden 1x1 kernels to Muon, and all other parameters to AdamW."""
    kernels = [parameter for parameter in core.parameters() if parameter.ndim == 4]
    depthwise_kernels = [kernel for kernel in kernels if kernel.shape[2] > 1]
    hidden_matrices = [
        kernel for kernel in kernels if kernel.shape[2] == 1 and kernel is not core.head.weight
    ]
    biases = [parameter for name, parameter in core.named_parameters() if name.endswith("bias")]
    group_settings = [
        ([core.head.weight, *depthwise_kernels], LEARNING_RATE, weight_decay),
        ([*biases, core.shaping], 2 * LEARNING_RATE, 0),
        ([core.centres, core.log_precisions], MASK_LEARNING_RATE, 0),
        ([core.departures], 0.4 * MASK_LEARNING_RATE, 0.3),
    ]
    parameter_groups = [
        {"params": parameters, "peak_lr": peak_learning_rate, "weight_decay": group_decay}
        for parameters, peak_learning_rate, group_decay in group_settings
    ]
    adam = torch.optim.AdamW(parameter_groups, betas=(0.9, 0.99), fused=True)
    return Muon(hidden_matrices, weight_decay, dtype), adam


class _CoreTrainer:
    """The optimiser, dropout and random state that persist across one core's training phases."""

    def __init__(
        self,
        core: Core,
        standardise: Standardise,
        features: ArrayLike,
        targets: TrainingTargets,
        step_count: int,
        compute: DeviceConfig,
    ) -> None:
        self.core = core
        self.standardise = standardise
        self.features = features
        self.targets = targets
        self.compute = compute
        self.rng = create_rng_from_torch()

        # Smaller training sets need more weight decay and more dropout.
        weight_decay = 0.5 + 900 / max(step_count, MIN_STEP_COUNT)
        dropout_rate = float(np.interp(np.log(len(features)), np.log([500, 15_000]), [0.5, 0.15]))
        self.muon, self.adam = _create_optimisers(core, weight_decay, compute.dtype)

        # Drawing a dropout mask costs as much as a step, so each mask is a slice of one buffer.
        self.dropout_mask_size = BATCH_SIZE * prod(features.shape[1:])
        keep_mask = self.rng.random(2 * self.dropout_mask_size, np.float32) > dropout_rate
        self.dropout_buffer = compute.to_tensor(keep_mask, compute.dtype) / (1 - dropout_rate)

    def run_steps(self, image_indices: np.ndarray, schedule: np.ndarray) -> None:
        """Train on one batch of `image_indices` per learning-rate multiplier in `schedule`."""
        batches = self._iterate_shuffled_batches(image_indices)
        for multiplier, batch_indices in zip(schedule.tolist(), batches, strict=False):
            inputs = self._load_inputs(batch_indices)
            inputs *= self._sample_dropout_mask(inputs)
            with self.compute.autocast():
                predicted = self.core(inputs)
            self.core.zero_grad()
            self.targets.compute_loss(predicted, batch_indices, self.compute).backward()
            for group in self.adam.param_groups:
                group["lr"] = group["peak_lr"] * multiplier
            self.adam.step()
            self.muon.update_parameters(LEARNING_RATE * multiplier)

    @torch.no_grad()
    def predict(self, image_indices: np.ndarray) -> Tensor:
        """Predict (n_images, n_neurons) standardised responses. `image_indices` may be empty."""
        predictions = [torch.empty(0, self.core.head.out_channels, device=self.compute.device)]
        with self.compute.autocast():
            for batch_indices in iterate_batches(image_indices, BATCH_SIZE):
                predictions.append(self.core(self._load_inputs(batch_indices)))
        return torch.cat(predictions)

    def _load_inputs(self, image_indices: np.ndarray) -> Tensor:
        features = self.compute.to_tensor(self.features[image_indices], self.compute.dtype)
        return self.standardise(features)

    def _sample_dropout_mask(self, inputs: Tensor) -> Tensor:
        start = self.rng.integers(self.dropout_mask_size)
        return self.dropout_buffer[start : start + inputs.numel()].view_as(inputs)

    def _iterate_shuffled_batches(self, image_indices: np.ndarray) -> Iterator[np.ndarray]:
        """Yield batches indefinitely. Each epoch reshuffles and drops its incomplete batch."""
        while True:
            yield from shuffle_into_batches(image_indices, self.rng)
