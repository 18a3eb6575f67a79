"""Selection of images whose predicted responses are large relative to the trial noise."""

import numpy as np
import torch

from cortexfit.selection.context import SelectionContext


def select_by_drive(context: SelectionContext, count: int) -> np.ndarray:
    """Greedily maximise the product over neurons of their total predicted response power.

    Power is the squared z-score of a prediction, relative to the natural candidates.
    """
    predicted = context.model.apply_in_batches(context.candidates, context.compute)
    natural_predicted = predicted[torch.as_tensor(context.natural)]
    z_scores = (predicted - natural_predicted.mean(dim=0)) / natural_predicted.std(dim=0)
    power = z_scores.nan_to_num(nan=0, posinf=0, neginf=0).square()
    total_power = torch.ones_like(power[0])
    selection = context.create_selection(count)
    while not selection.is_complete:
        # The first-order increase in the logarithm of the product.
        scores = power @ (1 / total_power)
        total_power += power[selection.select_best(scores)]
    return np.array(selection.selected_indices)
