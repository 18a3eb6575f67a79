"""An I-optimal design on the features within the population's receptive fields."""

from functools import partial

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor

from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import Standardise, sample_indices
from cortexfit.readouts.channel_scaling import CALIBRATION_IMAGES
from cortexfit.readouts.factorised import Factorised
from cortexfit.readouts.receptive_fields import ReceptiveFields, render_fields
from cortexfit.selection.context import SelectionContext
from cortexfit.selection.designs import select_greedy_design
from cortexfit.storage.array_store import ArrayLike, iterate_batches

# An experimenter usually centres the stimulus on the receptive fields.
DEFAULT_FIELD = ReceptiveFields(x=np.array([0.5]), y=np.array([0.5]), size=np.array([0.17]))
# The fields are summarised by as many masks as hold this fraction of their power, up to a limit.
MASK_POWER_FRACTION = 0.8
MAX_MASK_COUNT = 4
# The design is on this many principal components, estimated from this many natural candidates.
COMPONENT_COUNT = 256
MAX_COMPONENT_IMAGES = 2000
# Images are projected in batches, and pooled in smaller ones that stay in the processor's cache.
PROJECTION_BATCH_SIZE = 512
POOLING_BATCH_SIZE = 4


def select_optimal(
    context: SelectionContext, count: int, penalty: PositiveFloat = 4.0
) -> np.ndarray:
    """Select the images that most reduce the posterior variance of responses to natural images.

    The posterior is that of ridge regression within the neurons' receptive fields, given the
    images that were already presented. The fields are those of a fitted `factorised` model, or
    else `context.receptive_field`, or else `DEFAULT_FIELD`.

    Parameters
    ----------
    context : SelectionContext
    count : int
    penalty : float
        The variance of an image's mean response that is noise, relative to that of the signal.
    """
    natural_indices = np.flatnonzero(context.natural)
    sample = natural_indices[sample_indices(len(natural_indices), MAX_COMPONENT_IMAGES)]
    pool_features = partial(
        _pool_features,
        masks=_compute_masks(context),
        channel_scales=_compute_channel_scales(context, sample),
        compute=context.compute,
    )
    sample_points = pool_features(context.candidates, sample)
    mean = sample_points.mean(dim=0)
    projection = _compute_projection(sample_points.sub_(mean)) / penalty**0.5

    def project_features(features: ArrayLike) -> Tensor:
        batches = iterate_batches(np.arange(len(features)), PROJECTION_BATCH_SIZE)
        points = [pool_features(features, indices).sub_(mean) @ projection for indices in batches]
        return torch.cat([projection[:0], *points])

    candidate_points = project_features(context.candidates)
    return select_greedy_design(
        candidate_points,
        project_features(context.shown),
        candidate_points[natural_indices],
        context.create_selection(count),
    )


def _compute_masks(context: SelectionContext) -> np.ndarray:
    """Return (n_masks, n_positions) weights whose outer products approximate the fields' mean."""
    fields = context.receptive_field or DEFAULT_FIELD
    neuron_weights = np.ones(len(fields.x))
    if isinstance(context.model, Factorised):
        fitted_fields = np.array(context.model.get_receptive_fields())
        is_located = np.isfinite(fitted_fields).all(axis=0)
        if is_located.any():
            fields = ReceptiveFields(*fitted_fields[:, is_located])
            # The fields of neurons that the model barely predicts are mostly noise.
            neuron_weights = context.model.get_weight_norms()[is_located] + 1e-12
    maps = render_fields(fields, context.candidates.shape[1:3])
    maps *= (neuron_weights / np.linalg.norm(maps, axis=1))[:, None]
    _, singular_values, masks = np.linalg.svd(maps, full_matrices=False)
    powers = np.cumsum(singular_values**2)
    mask_count = min(powers.searchsorted(MASK_POWER_FRACTION * powers[-1]) + 1, MAX_MASK_COUNT)
    return (singular_values[:, None] / singular_values[0] * masks)[:mask_count]


def _compute_channel_scales(context: SelectionContext, sample: np.ndarray) -> Tensor:
    """Return the prior s.d. of the weight on each unstandardised channel."""
    standardise = Standardise(context.candidates.shape[3])
    standardise.calibrate(context.candidates[sample[:CALIBRATION_IMAGES]])
    scales = standardise.scale.to(context.compute.device)
    return scales * context.model.prior_sd if isinstance(context.model, Factorised) else scales


def _pool_features(
    features: ArrayLike,
    indices: np.ndarray,
    masks: np.ndarray,
    channel_scales: Tensor,
    compute: DeviceConfig,
) -> Tensor:
    """Return the (len(indices), n_masks * n_channels) pooled and scaled features."""
    mask_tensor = compute.to_tensor(masks)
    pooled = [
        mask_tensor @ compute.to_tensor(features[batch]).flatten(1, 2)
        for batch in iterate_batches(indices, POOLING_BATCH_SIZE)
    ]
    return torch.cat(pooled).mul_(channel_scales).flatten(1)


def _compute_projection(points: Tensor) -> Tensor:
    """Return the leading components of centred `points`, scaled to a mean squared norm of 1."""
    eigenvalues, eigenvectors = torch.linalg.eigh((points @ points.T).cpu())
    eigenvalues = eigenvalues[-COMPONENT_COUNT:].clamp(min=1e-6 * float(eigenvalues[-1]) + 1e-20)
    weights = eigenvectors[:, -COMPONENT_COUNT:] * eigenvalues.rsqrt()
    return points.T @ (weights * (len(points) / eigenvalues.sum()).sqrt()).to(points)
