"""Greedy optimal experimental designs, for a readout linearised in its last layer's weights."""

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor

from cortexfit.selection.context import GreedySelection, SelectionContext

POINTS_PER_BATCH = 4096


def select_maxdet(
    context: SelectionContext, count: int, penalty: PositiveFloat = 1.0
) -> np.ndarray:
    """Select the image of highest posterior variance, given the presented and selected images.

    `penalty` is the ridge penalty, relative to the mean squared norm of the gradient features.
    """
    candidate_points, presented_points = _compute_design_points(context, penalty)
    selection = context.create_selection(count)
    return select_greedy_design(candidate_points, presented_points, None, selection)


def select_bait(context: SelectionContext, count: int, penalty: PositiveFloat = 1.0) -> np.ndarray:
    """Select the image that most reduces the mean posterior variance of the natural candidates.

    `penalty` is the ridge penalty, relative to the mean squared norm of the gradient features.
    """
    candidate_points, presented_points = _compute_design_points(context, penalty)
    natural_points = candidate_points[torch.as_tensor(context.natural)]
    selection = context.create_selection(count)
    return select_greedy_design(candidate_points, presented_points, natural_points, selection)


def select_greedy_design(
    candidate_points: Tensor,
    presented_points: Tensor,
    target_points: Tensor | None,
    selection: GreedySelection,
) -> np.ndarray:
    """Select greedily for Bayesian linear regression with a unit prior and unit noise.

    Parameters
    ----------
    candidate_points : Tensor of shape (n_candidates, n_dimensions)
    presented_points : Tensor of shape (n_presented, n_dimensions)
    target_points : Tensor of shape (n_targets, n_dimensions), or None
        Each step minimises the mean posterior variance at these points or, if None, the
        determinant of the posterior covariance.
    selection : GreedySelection

    Returns
    -------
    int array of shape (selection.count,)
        Indices into `candidate_points`.
    """
    identity = torch.eye(candidate_points.shape[1], device=candidate_points.device)
    covariance = torch.linalg.inv(identity + presented_points.T @ presented_points)
    variances = _compute_quadratic_forms(candidate_points, covariance)
    if target_points is not None:
        target_moments = target_points.T @ target_points / len(target_points)
        # Each candidate's squared posterior covariance with a target, averaged over the targets.
        squared_covariances = _compute_quadratic_forms(
            candidate_points, covariance @ target_moments @ covariance
        )
    while not selection.is_complete:
        scores = variances if target_points is None else squared_covariances / (1 + variances)
        best_index = selection.select_best(scores)
        # Observing the selected point subtracts outer(update, update) from the covariance.
        update = covariance @ candidate_points[best_index] / (1 + variances[best_index]).sqrt()
        if target_points is None:
            projections = candidate_points @ update
        else:
            # One pass over the candidates gives both products.
            directions = torch.stack([update, covariance @ (target_moments @ update)])
            projections, cross_terms = directions @ candidate_points.T
            update_moment = update @ target_moments @ update
            squared_covariances += projections * (projections * update_moment - 2 * cross_terms)
        variances -= projections.square()
        covariance -= torch.outer(update, update)
    return np.array(selection.selected_indices)


def _compute_design_points(context: SelectionContext, penalty: float) -> tuple[Tensor, Tensor]:
    """Return centred gradient features, scaled so that a unit prior corresponds to `penalty`."""
    embed_batch = context.model.compute_gradient_features
    candidate_points, presented_points = context.embed_images(embed_batch)
    mean = presented_points.mean(dim=0)
    presented_points = presented_points - mean
    mean_squared_norm = presented_points.square().sum(dim=1).mean()
    scale = (mean_squared_norm * penalty).sqrt().clamp(min=1e-12)
    return candidate_points.sub_(mean).div_(scale), presented_points / scale


def _compute_quadratic_forms(points: Tensor, matrix: Tensor) -> Tensor:
    """Return point @ matrix @ point for each row of `points`."""
    batches = points.split(POINTS_PER_BATCH)
    return torch.cat([((batch @ matrix) * batch).sum(dim=1) for batch in batches])
