"""Comparison of layers: the choice of a cell within each, and paired tests between them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from cortexfit.rsa.combination import WeightedRdmModel, create_mean_model
from cortexfit.rsa.score_errors import ModelScores
from cortexfit.statistics import compute_nan_mean

SIGNIFICANCE_LEVEL = 0.05


def select_layer_models(
    scores: np.ndarray, layer_cells: Sequence[np.ndarray]
) -> list[WeightedRdmModel]:
    """Select each layer's cell with the highest of the (n_cells,) `scores`. NaN ranks last."""
    scores = np.nan_to_num(scores, nan=-np.inf)
    return [create_mean_model(cells[[scores[cells].argmax()]]) for cells in layer_cells]


def compare_pairs(models: ModelScores) -> pd.DataFrame:
    """Test the difference in mean rho between every two models that have a score.

    Returns
    -------
    pd.DataFrame
        The indices `first` and `second`, the `difference` with its 95% interval from `low` to
        `high`, its two-sided `p`, and `p_corrected` by Holm's method for all pairs.
    """
    rows = []
    for first, second in combinations(np.flatnonzero(np.isfinite(models.scores)).tolist(), 2):
        difference, p_value = models.compare_rho(first, second)
        rows.append((first, second, *difference, p_value))
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "low", "high", "p"])
    sorted_p = table.p.astype(float).sort_values()
    corrected_p = (sorted_p * np.arange(len(table), 0, -1)).cummax().clip(upper=1)
    return table.assign(p_corrected=corrected_p)


def compare_with_best(models: ModelScores) -> np.ndarray:
    """Return each model's p-value against the one with the highest mean rho.

    It is Bonferroni-corrected for the number of other models, any of which could have been the
    highest by chance. The best model has 1, and one without a score NaN.
    """
    mean_rho = compute_nan_mean(models.rho, 1)
    defined = np.flatnonzero(np.isfinite(mean_rho)).tolist()
    p_values = np.full(len(mean_rho), np.nan)
    for model in defined:
        _, p_values[model] = models.compare_rho(int(np.nanargmax(mean_rho)), model)
    return np.minimum(p_values * max(len(defined) - 1, 1), 1)
