"""The claims of Jozwik et al., judged on selection scores with intervals over subjects."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cortexfit.papers.claims import SEARCH_PAPER, Claim
from cortexfit.rsa.combination import TOP_CELL_COUNT
from cortexfit.rsa.effects import resample_subjects
from cortexfit.statistics import Estimate, compute_percentile_interval
from cortexfit.studies.search.subject_scores import SearchScores

# PCA does not help if it raises the best score by less than this.
PCA_MARGIN = 0.005

SCALE_CLAIM = Claim(
    "Scale 0.5 is best for most top cells",
    SEARCH_PAPER,
    measure="share of the top 5 cells at scale 0.5",
)
NOISE_CLAIM = Claim(
    "Blur or jitter helps",
    SEARCH_PAPER,
    measure="best score with blur or jitter minus best without",
)
DEPTH_CLAIM = Claim(
    "Every top EVC cell has depth averaging",
    SEARCH_PAPER,
    measure="share of the top 5 cells that have it",
)
PCA_CLAIM = Claim(
    "PCA does not help",
    SEARCH_PAPER,
    measure=f"best score without PCA minus best with; margin {PCA_MARGIN}",
)
CORNET_CLAIM = Claim(
    "CORnets are among the best networks",
    SEARCH_PAPER,
    measure="share of the top 5 cells from CORnets",
)
CLAIMS = [SCALE_CLAIM, NOISE_CLAIM, DEPTH_CLAIM, PCA_CLAIM, CORNET_CLAIM]

# These claims are that the fraction of the top cells with a property exceeds a threshold.
TOP_FRACTION_THRESHOLDS = {SCALE_CLAIM: 0.5, DEPTH_CLAIM: 0.99, CORNET_CLAIM: 0.0}
# These are that the best score with a property minus the best without it exceeds a threshold.
DIFFERENCE_THRESHOLDS = {NOISE_CLAIM: 0.0, PCA_CLAIM: -PCA_MARGIN}


def judge_claims(search: SearchScores) -> Iterator[Claim]:
    """Judge, for each target, each claim whose property varies within the grid of `search`."""
    is_grid_cell = search.cells.layer.notna().to_numpy()  # excludes user-supplied models
    property_masks = _compute_property_masks(search.cells[is_grid_cell])

    for target, dataset_scores in search.labelled_scores.items():
        condition = f"{target}; {search.name}, {len(search.cells):,} cells"
        # (n_cells, 1 + n_resamples): the measured scores, then the bootstrap resamples.
        scores = resample_subjects(dataset_scores, search.seed)[is_grid_cell]
        scores = np.nan_to_num(scores, nan=-np.inf)
        top_count = min(TOP_CELL_COUNT, len(scores))
        top_indices = np.argpartition(scores, -top_count, axis=0)[-top_count:]

        for claim, has_property in property_masks.items():
            if has_property.all() or not has_property.any():
                continue
            if claim is DEPTH_CLAIM and "evc" not in target.lower():
                continue
            if claim in DIFFERENCE_THRESHOLDS:
                differences = scores[has_property].max(axis=0) - scores[~has_property].max(axis=0)
                difference = _summarise_resamples(differences)
                yield claim.judge_above(difference, DIFFERENCE_THRESHOLDS[claim], condition)
            elif len(scores) > TOP_CELL_COUNT:  # otherwise every cell is a top cell
                fraction = _summarise_resamples(has_property[top_indices].mean(axis=0))
                yield claim.judge_above(fraction, TOP_FRACTION_THRESHOLDS[claim], condition)


def append_unjudged_claims(judged_claims: list[Claim]) -> list[Claim]:
    """Return `judged_claims`, followed by a "not run" row for each claim that it lacks."""
    judged_texts = {claim.claim for claim in judged_claims}
    return judged_claims + [claim for claim in CLAIMS if claim.claim not in judged_texts]


def _compute_property_masks(cells: pd.DataFrame) -> dict[Claim, np.ndarray]:
    """Return claim -> (n_cells,) mask of the cells that the claim predicts to score higher."""
    is_cornet = cells.network.str.startswith("cornet")
    is_untrained = cells.network.str.contains("untrained")
    masks = {
        SCALE_CLAIM: cells.scale == 0.5,
        NOISE_CLAIM: cells.noise != "none",
        DEPTH_CLAIM: cells.depth_average.astype(bool),
        PCA_CLAIM: cells.pca == "false",
        CORNET_CLAIM: is_cornet & ~is_untrained,
    }
    return {claim: mask.to_numpy() for claim, mask in masks.items()}


def _summarise_resamples(values: np.ndarray) -> Estimate:
    """Convert (1 + n_resamples,) values, the measured one first, to a percentile interval."""
    return compute_percentile_interval(values[0], values[1:])
