"""Supplementary Figure 6: simulated neurons that are fitted to recordings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cortexfit.papers.claims import GAUDY_PAPER, Claim, FigureTables
from cortexfit.papers.cowley2020 import figure_5
from cortexfit.papers.cowley2020.curve_panels import create_curve_panel
from cortexfit.papers.cowley2020.gains import GAIN, compute_gains, judge_gains
from cortexfit.papers.cowley2020.inputs import read_simulation_table
from cortexfit.plotting.panels import Panel
from cortexfit.statistics import compute_mean_interval

CLAIMED_R2 = 0.6
R2_MARGIN = 0.1
# Column of Figure 5's table -> its name in claims.csv. The paper's 60% uses its own correction.
CORRECTED_MEASURES = {
    "r2_inflated": figure_5.JUDGED_MEASURES["r2_inflated"],
    "r2_corrected": "r2 with the unbiased noise correction",
}


def create_panels(curves: pd.DataFrame, examples: dict[str, np.ndarray]) -> dict[str, Panel]:
    """Create the only panel, which has no letter and does not show `examples`."""
    return {"": create_curve_panel(curves, "Neurons fitted to recordings")}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the gain for fitted neurons, and the linear map's score in the data of Figure 5."""
    gains = compute_gains(read_simulation_table(tables, "supp6"))
    yield from judge_gains("Supp 6: the gain holds for surrogates fitted to V4", GAIN, gains)
    yield from _judge_linear_map(figure_5.read_score_table(tables))


def _judge_linear_map(scores: pd.DataFrame | None) -> Iterator[Claim]:
    """Judge each session that has noise-corrected scores, which require repeated trials."""
    if scores is None or scores.r2_corrected.isna().all():
        yield _create_linear_map_claim("r2_inflated")
        return
    for condition, rows in figure_5.iterate_conditions(scores):
        for measure in CORRECTED_MEASURES:
            linear_scores = figure_5.compute_neuron_scores(rows, measure).linear
            if not linear_scores.empty:
                difference = compute_mean_interval(linear_scores - CLAIMED_R2)
                claim = _create_linear_map_claim(measure)
                yield claim.judge_negligible(difference, R2_MARGIN, condition)


def _create_linear_map_claim(measure: str) -> Claim:
    return Claim(
        "Supp 6: pretrained features explain about 60% of V4",
        GAUDY_PAPER,
        measure=f"linear map's {CORRECTED_MEASURES[measure]}, minus {CLAIMED_R2}; "
        f"margin {R2_MARGIN}",
    )
