"""The effect of each factor level on the score, with intervals over subjects."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cortexfit.rsa.cells import FACTORS
from cortexfit.rsa.resampling import draw_bootstrap_counts
from cortexfit.seeds import create_rng
from cortexfit.statistics import Estimate, compute_welch_half_width

DRAW_COUNT = 200
EFFECT_COLUMNS = ["factor", "level", "best", "effect", "effect_low", "effect_high"]


def average_over_datasets(scores: Mapping[str, np.ndarray]) -> np.ndarray:
    """Average each dataset's (n_cells, n_subjects) scores over subjects, then over datasets."""
    return np.mean([subject_scores.mean(axis=1) for subject_scores in scores.values()], axis=0)


def resample_subjects(scores: Mapping[str, np.ndarray], seed: int) -> np.ndarray:
    """Bootstrap `average_over_datasets` by resampling each dataset's subjects.

    Parameters
    ----------
    scores
        Dataset name -> scores of shape (n_cells, n_subjects).
    seed
        Seeds the draws, together with each dataset's name.

    Returns
    -------
    np.ndarray
        Scores of shape (n_cells, 1 + DRAW_COUNT). Column 0 is the original sample.
    """
    total = 0
    for dataset, subject_scores in scores.items():
        subject_count = subject_scores.shape[1]
        rng = create_rng(seed, "subjects", dataset)
        draws = draw_bootstrap_counts(subject_count, DRAW_COUNT, rng)
        subject_counts = np.vstack([np.ones(subject_count, np.float32), draws])
        total += subject_scores @ subject_counts.T / subject_count
    return np.asarray(total) / len(scores)


def compute_factor_effects(cells: pd.DataFrame, scores: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Tabulate the best score and the effect of each level of each factor except `layer`.

    A level's effect is the mean difference between the score of each of its cells and the mean
    score of that cell's group. A group consists of the cells that differ only in this factor.

    Parameters
    ----------
    cells
        One row per cell, with the columns `FACTORS`. Rows without a layer or a score are ignored.
    scores
        Dataset name -> scores of shape (n_cells, n_subjects).

    Returns
    -------
    pd.DataFrame
        One row per level, with the columns `EFFECT_COLUMNS`.
    """
    is_defined = np.isfinite(average_over_datasets(scores)) & cells.layer.notna().to_numpy()
    cells = cells[is_defined]
    scores = {dataset: values[is_defined] for dataset, values in scores.items()}
    rows: list[dict[str, Any]] = []
    for factor in FACTORS:
        if factor != "layer":
            rows.extend(_iterate_level_effects(cells, scores, factor))
    return pd.DataFrame(rows, columns=EFFECT_COLUMNS)


def _iterate_level_effects(
    cells: pd.DataFrame, scores: Mapping[str, np.ndarray], factor: str
) -> Iterator[dict[str, Any]]:
    """Yield a table row for each level of `factor` that has a cell in a group of two or more."""
    if factor == "network":
        matched_factors = ["scale", "noise"]  # layers and their reductions differ between networks
    else:
        matched_factors = [name for name in FACTORS if name != factor]
    groups = cells.groupby(matched_factors, sort=False).ngroup().to_numpy()
    group_sizes = np.bincount(groups)
    mean_scores = average_over_datasets(scores)
    for level in cells[factor].unique():
        has_level = (cells[factor] == level).to_numpy()
        is_compared = has_level & (group_sizes[groups] > 1)
        if not is_compared.any():
            continue
        level_fractions = np.bincount(groups[is_compared], minlength=len(group_sizes)) / group_sizes
        contrast = (is_compared - level_fractions[groups]) / is_compared.sum()
        effects = [contrast.astype(np.float32) @ values for values in scores.values()]
        yield {
            "factor": factor,
            "level": str(level),
            "best": mean_scores[has_level].max(),
            **estimate_mean_over_datasets(effects).to_columns("effect"),
        }


def estimate_mean_over_datasets(subject_values: list[np.ndarray]) -> Estimate:
    """Average each dataset's (n_subjects,) values, and then the datasets, with Welch's interval.

    A dataset with one subject adds no variance. The bounds are NaN if all have only one.
    """
    mean = float(np.mean([values.mean() for values in subject_values]))
    samples = [values.astype(float) for values in subject_values if len(values) > 1]
    if not samples:
        return Estimate(mean, np.nan, np.nan)
    variances = [values.var(ddof=1) / len(values) / len(subject_values) ** 2 for values in samples]
    half_width = compute_welch_half_width(variances, [len(values) - 1 for values in samples])
    return Estimate(mean, mean - half_width, mean + half_width)
