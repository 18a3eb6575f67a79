"""The recommended readout: each neuron is a spatial mask times channel weights.

It has two such components, whose errors differ: ridge regression on the features within each
neuron's receptive field, and a small nonlinear core shared by all neurons and sessions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from cortexfit.device import DeviceConfig
from cortexfit.errors import InputError
from cortexfit.readouts.base import Readout, Standardise, resize_buffers_on_load
from cortexfit.readouts.block_features import MAX_BATCH_NEURONS, BlockFeatures, fit_main_weights
from cortexfit.readouts.channel_prior import MAX_PRIOR_NEURONS
from cortexfit.readouts.channel_scaling import CALIBRATION_IMAGES, ChannelScaling
from cortexfit.readouts.core import Core
from cortexfit.readouts.core_training import TrainingTargets, train_core
from cortexfit.readouts.masked_ridge import RANK, fit_masked_ridge
from cortexfit.readouts.projection import reduce_dimension
from cortexfit.readouts.recalibration import Recalibration
from cortexfit.readouts.receptive_fields import MAP_EXTENT, ReceptiveFields
from cortexfit.readouts.trials import ResponseBlock, Trials
from cortexfit.statistics import compute_nan_mean

# With more images, the ridge component does not improve predictions, and its cost is cubic.
MAX_MASKED_RIDGE_IMAGES = 2000
VALIDATION_FRACTION = 0.1
# Memory is bounded by a lower rank for many neurons, and by fitting and predicting in batches.
MAX_CHANNEL_WEIGHTS = 200_000_000
# A batch of this many images amortises the computation of dense weights from their factors.
MIN_DENSE_IMAGES = 32


class Factorised(Readout):
    """Masked ridge regression, alone or blended with nonlinear cores.

    Parameters
    ----------
    feature_shape : (height, width, channels)
    neurons : int
        The neuron count.
    width, depth : int
        The numbers of hidden channels and of residual blocks in a core.
    members : int
        The number of independently trained cores. All use the same ridge component.
    loss : {"squared", "poisson"}
        The cores' loss. "poisson" requires non-negative responses.
    steps : int, optional
        Training steps per core. The default grows with the image count.
    core : bool or "auto"
        Whether to train the cores. "auto" does so only if a neuron has more images than masked
        ridge regression takes.
    refine : bool
        Whether the ridge component also searches the edges of the feature map, takes a prior from
        the neurons of other sessions, and has its predictions recalibrated.

    Attributes
    ----------
    core_share : Tensor of shape (n_neurons,)
        The weight of the core in the blend; 1 for a neuron with no ridge component.
    gaussians : Tensor of shape (n_neurons, 3)
        The fields of the `Gaussian` that is each neuron's receptive field, or NaN.
    prior_sd : Tensor of shape (n_channels,)
        The prior s.d. of the ridge component's weight on each standardised channel.
    """

    masks: Tensor
    channel_weights: Tensor
    response_mean: Tensor
    response_sd: Tensor
    core_share: Tensor
    gaussians: Tensor
    prior_sd: Tensor

    def __init__(
        self,
        feature_shape: tuple[int, int, int],
        neurons: int,
        width: PositiveInt = 256,
        depth: NonNegativeInt = 2,
        members: Annotated[int, Field(ge=1, le=100)] = 1,
        loss: Literal["squared", "poisson"] = "squared",
        steps: PositiveInt | None = None,
        core: bool | Literal["auto"] = True,
        refine: bool = False,
    ) -> None:
        super().__init__()
        if core is not True and (members > 1 or loss == "poisson"):
            raise InputError("`members` and `loss` apply to the core. Set `core: true`.")
        row_count, column_count, channel_count = feature_shape
        self.members = members
        self.loss = loss
        self.steps = steps
        self.core = core
        self.refine = refine
        self.standardise = Standardise(channel_count)
        self.cores: Any = nn.ModuleList(
            Core(feature_shape, neurons, width, depth) for _ in range(members)
        )
        rank = int(np.clip(MAX_CHANNEL_WEIGHTS // (neurons * channel_count), 1, RANK))
        self.register_buffer("masks", torch.zeros(neurons, rank, row_count * column_count))
        self.register_buffer("channel_weights", torch.zeros(neurons, rank, channel_count))
        resize_buffers_on_load(self, "masks", "channel_weights")
        self.bias = nn.Parameter(torch.zeros(neurons))
        self.recalibration = Recalibration(neurons)
        self.register_buffer("response_mean", torch.zeros(neurons))
        self.register_buffer("response_sd", torch.zeros(neurons))
        self.register_buffer("core_share", torch.ones(neurons))
        self.register_buffer("gaussians", torch.full((neurons, 3), torch.nan))
        self.register_buffer("prior_sd", torch.ones(channel_count))

    def forward(self, features: Tensor) -> Tensor:
        return self.predict_members(features).mean(dim=0)

    def predict_members(self, features: Tensor, members: Sequence[int] | None = None) -> Tensor:
        inputs = self.standardise(features)
        member_indices = members or range(self.members)
        z_scores = self._predict_ridge(inputs).expand(len(member_indices), -1, -1)
        if self.core_share.any():
            core_predictions = torch.stack([self.cores[index](inputs) for index in member_indices])
            z_scores = torch.lerp(z_scores, core_predictions, self.core_share)
        responses = self.response_mean + self.response_sd * z_scores
        return responses.clamp(min=0) if self.loss == "poisson" else responses

    def compute_gradient_features(self, features: Tensor) -> Tensor:
        inputs = self.standardise(features)
        if self.core_share.any():
            return reduce_dimension(self.cores[0].compute_head_gradients(inputs).flatten(1))
        # Pool by each principal component of the neurons' masks, times its singular value.
        masks = self.masks[:, -1]
        eigenvalues, eigenvectors = torch.linalg.eigh((masks.T @ masks).float().cpu())
        components = (eigenvectors * eigenvalues.clamp(min=0).sqrt()).T.to(inputs)
        return reduce_dimension((components @ inputs.flatten(1, 2) * self.prior_sd).flatten(1))

    def get_receptive_fields(self) -> ReceptiveFields:
        """Return the centre and size of each neuron's receptive field.

        A saved model's centres are on the image. Until `align_receptive_fields` is called, they
        are on the feature map. All values are NaN for a constant neuron, and in a model of
        format version 1.
        """
        sd, y, x = self.gaussians.cpu().numpy().T / MAP_EXTENT
        return ReceptiveFields(x=x + 0.5, y=y + 0.5, size=sd)

    def align_receptive_fields(self, channel_offsets: np.ndarray) -> None:
        """Move each centre by the mean offset of the channels that its neuron uses.

        `channel_offsets` has a row of (y, x) for each channel; see `measure_map_offsets`.
        """
        # A neuron with no ridge component has weights of 0, and uses all channels equally.
        usage = self.channel_weights[:, -1].square().add_(1e-20)
        offsets = usage @ torch.as_tensor(channel_offsets).to(usage) / usage.sum(1, keepdim=True)
        self.gaussians[:, 1:] += MAP_EXTENT * offsets

    def get_channel_weights(self) -> np.ndarray:
        """Return each neuron's main (n_neurons, n_channels) weights on unstandardised features."""
        return (self.channel_weights[:, -1] * self.standardise.scale).cpu().numpy()

    def get_weight_norms(self) -> np.ndarray:
        """Return the (n_neurons,) norms of the main weights, which untuned neurons keep small."""
        return self.channel_weights[:, -1].norm(dim=1).cpu().numpy()

    def fit(self, trials: Trials, compute: DeviceConfig) -> None:
        if self.loss == "poisson" and (trials.responses < 0).any():
            raise InputError(
                "`loss: poisson` requires non-negative counts, but the smallest response is "
                f"{np.nanmin(trials.responses):g}. Provide counts, or set `loss: squared`."
            )
        self.standardise.calibrate(trials.features, CALIBRATION_IMAGES)
        z_scores, mean, sd = trials.standardise_responses()
        self.response_mean.copy_(torch.as_tensor(mean))
        self.response_sd.copy_(torch.as_tensor(sd))
        blocks = list(trials.iterate_blocks(z_scores))
        has_core = self._requires_core(blocks)
        targets = TrainingTargets(
            responses=z_scores,
            weights=trials.compute_weights(),
            validation_mask=trials.sample_validation_mask(VALIDATION_FRACTION if has_core else 0),
            zero_level=-mean / np.maximum(sd, 1e-12) if self.loss == "poisson" else None,
        )
        self.core_share.fill_(float(has_core))
        core_predictions = self._train_cores(trials, targets, compute) if has_core else None

        scaling = ChannelScaling(self.standardise, trials.channel_variances)
        self.prior_sd.copy_(torch.as_tensor(scaling.expand_weights(np.ones(len(scaling.indices)))))
        blocks = [block for block in blocks if len(block.image_indices) <= MAX_MASKED_RIDGE_IMAGES]
        priors = self._compute_priors(trials, z_scores, blocks, scaling)
        for block, prior in zip(blocks, priors, strict=True):
            features = BlockFeatures(trials, block, targets.validation_mask, scaling, prior)
            for neuron_indices, responses in features.iterate_batches():
                self._fit_ridge(
                    features, neuron_indices, responses, targets, core_predictions, compute
                )
        self.gaussians[self.response_sd == 0] = torch.nan

    def _requires_core(self, blocks: Sequence[ResponseBlock]) -> bool:
        image_count = max((len(block.image_indices) for block in blocks), default=0)
        if not self.core and image_count > MAX_MASKED_RIDGE_IMAGES:
            raise InputError(
                f"`core: false` supports at most {MAX_MASKED_RIDGE_IMAGES:,} training images for "
                f"a neuron, but one has {image_count:,}. Remove that option."
            )
        return self.core is True or image_count > MAX_MASKED_RIDGE_IMAGES

    def _train_cores(
        self, trials: Trials, targets: TrainingTargets, compute: DeviceConfig
    ) -> np.ndarray:
        """Return the cores' mean (n_validation_images, n_neurons) predictions."""
        member_predictions = [
            train_core(core, self.standardise, trials.features, targets, self.steps, compute)
            for core in self.cores
        ]
        self.gaussians.copy_(self.cores[0].get_gaussians())
        return np.mean(member_predictions, axis=0)

    def _predict_ridge(self, inputs: Tensor) -> Tensor:
        """Return the ridge component's (n_images, n_neurons) z-scores for standardised inputs."""
        batches = [
            _apply_factors(inputs.flatten(1, 2), masks, channel_weights)
            for masks, channel_weights in zip(
                self.masks.split(MAX_BATCH_NEURONS),
                self.channel_weights.split(MAX_BATCH_NEURONS),
                strict=True,
            )
        ]
        return self.recalibration(torch.cat(batches, dim=1) + self.bias)

    def _compute_priors(
        self,
        trials: Trials,
        z_scores: np.ndarray,
        blocks: Sequence[ResponseBlock],
        scaling: ChannelScaling,
    ) -> Iterable[np.ndarray]:
        """Return, for each block, other neurons' weights on the selected, standardised channels."""
        external_weights = np.zeros((0, len(scaling.indices)), np.float32)
        if trials.prior_weights is not None:
            scale = self.standardise.scale.cpu().numpy()
            external_weights = (trials.prior_weights / scale)[:, scaling.indices]
        all_blocks = []
        if self.refine and blocks:
            all_blocks = list(replace(trials, target_mask=None).iterate_blocks(z_scores))
        if len(all_blocks) < 2:
            return [external_weights] * len(blocks)
        # A first fit of every session, without a prior.
        neuron_count = MAX_PRIOR_NEURONS // min(len(all_blocks), 10)
        first_fits = [
            fit_main_weights(trials, block, scaling, neuron_count) for block in all_blocks
        ]
        neuron_indices = np.concatenate([indices for indices, _ in first_fits])
        weights = np.vstack([block_weights for _, block_weights in first_fits])
        return (
            np.vstack([external_weights, weights[~np.isin(neuron_indices, block.neuron_indices)]])
            for block in blocks
        )

    @torch.no_grad()
    def _fit_ridge(
        self,
        features: BlockFeatures,
        neuron_indices: np.ndarray,
        responses: np.ndarray,
        targets: TrainingTargets,
        core_predictions: np.ndarray | None,
        compute: DeviceConfig,
    ) -> None:
        """Fit the ridge component and the blend weight of one batch of neurons.

        `core_predictions` has one row per validation image of `targets`, and all neurons.
        """
        image_indices = features.image_indices
        validation_indices = image_indices[targets.validation_mask[image_indices]]
        ridge_fit = fit_masked_ridge(
            features=features.values,
            responses=responses,
            image_weights=targets.weights[np.ix_(image_indices, neuron_indices)].mean(axis=1),
            validation_count=len(validation_indices),
            rank=self.masks.shape[1],
            refine=self.refine,
        )
        self.masks[neuron_indices] = compute.to_tensor(ridge_fit.masks)
        channel_weights = features.expand_weights(ridge_fit.channel_weights)
        self.channel_weights[neuron_indices] = compute.to_tensor(channel_weights)
        self.bias[neuron_indices] = compute.to_tensor(features.compute_bias(ridge_fit))
        self.gaussians[neuron_indices] = compute.to_tensor(
            features.locate_fields(ridge_fit, responses)
        )
        if self.refine:
            predicted = compute.to_tensor(ridge_fit.left_out_predictions)
            observed = compute.to_tensor(responses[-len(predicted) :])
            self.recalibration.fit_group(neuron_indices, predicted, observed)
        if core_predictions is not None:
            rows = np.flatnonzero(targets.validation_mask).searchsorted(validation_indices)
            self.core_share[neuron_indices] = _estimate_core_weight(
                core_predictions[np.ix_(rows, neuron_indices)],
                ridge_fit.validation_predictions,
                targets.responses[np.ix_(validation_indices, neuron_indices)],
            )


def _apply_factors(inputs: Tensor, masks: Tensor, channel_weights: Tensor) -> Tensor:
    """Map (n_images, n_positions, n_channels) `inputs` to (n_images, n_neurons) linear responses.

    `masks` and `channel_weights` have the shapes of those of `MaskedRidgeFit`.
    """
    is_cpu_float32 = inputs.is_cpu and inputs.dtype == torch.float32
    if is_cpu_float32 and len(inputs) >= MIN_DENSE_IMAGES and not inputs.requires_grad:
        # Summing over the rank first divides the cost per image by the rank.
        responses = inputs.new_zeros(len(inputs), len(masks))
        for position_inputs, position_masks in zip(inputs.unbind(1), masks.unbind(2), strict=True):
            responses += position_inputs @ (position_masks[:, None] @ channel_weights)[:, 0].T
        return responses
    maps = nn.functional.linear(inputs, channel_weights.flatten(0, 1))
    pooled = (maps.float() * masks.flatten(0, 1).T).sum(dim=1)
    return pooled.unflatten(1, masks.shape[:2]).sum(dim=2)


def _estimate_core_weight(
    core_predictions: np.ndarray, ridge_predictions: np.ndarray, observed: np.ndarray
) -> float:
    """Return the least-squares blend weight, shrunk halfway to 0.5 as validation images are few."""
    differences = np.where(np.isnan(observed), np.nan, core_predictions - ridge_predictions).ravel()
    ridge_residuals = (observed - ridge_predictions).ravel()
    mean_product = compute_nan_mean(differences * ridge_residuals, 0)
    mean_square = compute_nan_mean(differences**2, 0)
    weight = np.nan_to_num(mean_product / (mean_square + 1e-12), nan=0.5)
    return float(0.25 + np.clip(weight, 0, 1) / 2)
