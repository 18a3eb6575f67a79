"""The paper's pool-based active learner, which selects by ensemble disagreement."""

import numpy as np
import torch
from torch import Tensor

from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import Readout
from cortexfit.selection.context import GreedySelection, SelectionContext, deduplicate_by_source
from cortexfit.selection.covering import select_farthest_points
from cortexfit.storage.array_store import ArrayLike

# The paper shortlists 2,000 of 80,000 candidates, and selects 250 of those.
SHORTLIST_FRACTION = 1 / 40
# Bounds on the shortlist's size, in multiples of the number of images to select.
MIN_SHORTLIST_FACTOR = 2
MAX_SHORTLIST_FACTOR = 8


def compute_disagreements(model: Readout, features: ArrayLike, compute: DeviceConfig) -> np.ndarray:
    """Return each image's median Euclidean distance between two members' predictions.

    Parameters
    ----------
    model : Readout
        An ensemble of at least two members.
    features : array of shape (n_images, height, width, channels)
    compute : DeviceConfig

    Returns
    -------
    array of shape (n_images,)
    """
    first_members, second_members = torch.triu_indices(model.members, model.members, 1)

    def compute_median_distance(batch: Tensor) -> Tensor:
        predictions = model.predict_members(batch).float()
        distances = (predictions[first_members] - predictions[second_members]).norm(dim=2)
        return distances.quantile(0.5, dim=0)

    return model.apply_in_batches(features, compute, compute_median_distance).cpu().numpy()


def select_by_disagreement(context: SelectionContext, count: int) -> np.ndarray:
    """Shortlist the images of highest disagreement, then select a diverse subset of them."""
    disagreements = compute_disagreements(context.model, context.candidates, context.compute)
    shortlist_size = np.clip(
        SHORTLIST_FRACTION * len(disagreements),
        MIN_SHORTLIST_FACTOR * count,
        MAX_SHORTLIST_FACTOR * count,
    )
    ranking = np.argsort(-disagreements, kind="stable")
    shortlist = deduplicate_by_source(ranking, context.sources)[: int(shortlist_size)]
    points = context.compute.to_tensor(context.candidates[shortlist]).flatten(1)
    selection = GreedySelection(context.sources[shortlist], count, context.compute.device)
    selected = select_farthest_points(points, initial_centres=points[:0], selection=selection)
    return shortlist[selected]
