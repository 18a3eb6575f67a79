"""Selectors that maximise coverage of an embedding space: the paper's coreset, and LCMD."""

import numpy as np
import torch
from torch import Tensor

from cortexfit.selection.context import GreedySelection, SelectionContext

MAX_DISTANCE_MATRIX_ELEMENTS = 10_000_000


def select_coreset(context: SelectionContext, count: int) -> np.ndarray:
    """Select by farthest-point sampling of predicted responses, given the presented images."""
    candidate_points, presented_points = context.embed_images()
    selection = context.create_selection(count)
    return select_farthest_points(candidate_points, presented_points, selection)


def select_lcmd(context: SelectionContext, count: int) -> np.ndarray:
    """Select the farthest point of the largest cluster of gradients (Holzmüller et al. 2023).

    A cluster's size is the sum of its available points' squared distances from its centre.
    """
    embed_batch = context.model.compute_gradient_features
    candidate_points, presented_points = context.embed_images(embed_batch)
    clusters = _NearestCentres(candidate_points, presented_points)
    selection = context.create_selection(count)
    while not selection.is_complete:
        available_distances = torch.where(selection.available_mask, clusters.squared_distances, 0)
        largest_cluster = torch.bincount(clusters.centre_indices, available_distances).argmax()
        in_largest_cluster = clusters.centre_indices == largest_cluster
        scores = torch.where(in_largest_cluster, clusters.squared_distances, 0)
        clusters.add_centre(selection.select_best(scores))
    return np.array(selection.selected_indices)


def select_farthest_points(
    points: Tensor, initial_centres: Tensor, selection: GreedySelection
) -> np.ndarray:
    """Repeatedly select the point farthest from all centres, and add it to the centres.

    Parameters
    ----------
    points : Tensor of shape (n_candidates, n_dimensions)
    initial_centres : Tensor of shape (n_centres, n_dimensions)
        May be empty.
    selection : GreedySelection

    Returns
    -------
    int array of shape (selection.count,)
        Indices into `points`.
    """
    clusters = _NearestCentres(points, initial_centres)
    while not selection.is_complete:
        clusters.add_centre(selection.select_best(clusters.squared_distances))
    return np.array(selection.selected_indices)


class _NearestCentres:
    """Tracks each point's nearest centre and squared distance from it, as centres are added."""

    def __init__(self, points: Tensor, initial_centres: Tensor) -> None:
        self.points = points
        self.squared_norms = torch.linalg.vector_norm(points, dim=1).square()
        self.squared_distances = torch.full_like(self.squared_norms, torch.inf)
        self.centre_indices = torch.zeros_like(self.squared_norms, dtype=torch.long)
        self.centre_count = 0
        if len(initial_centres) > 0:
            batch_size = max(1, MAX_DISTANCE_MATRIX_ELEMENTS // len(points))
            for centres in initial_centres.split(batch_size):
                self._add_centres(centres)

    def add_centre(self, point_index: int) -> None:
        self._add_centres(self.points[point_index : point_index + 1])

    def _add_centres(self, centres: Tensor) -> None:
        # |point - centre|^2 without the |point|^2 term, which does not affect the argmin.
        centre_terms = torch.addmm(centres.square().sum(dim=1), self.points, centres.T, alpha=-2)
        min_terms, nearest_indices = centre_terms.min(dim=1)
        new_distances = (min_terms + self.squared_norms).clamp(min=0)
        is_closer = new_distances < self.squared_distances
        new_indices = nearest_indices + self.centre_count
        self.centre_indices = torch.where(is_closer, new_indices, self.centre_indices)
        self.squared_distances = torch.minimum(new_distances, self.squared_distances)
        self.centre_count += len(centres)
