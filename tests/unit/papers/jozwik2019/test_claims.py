"""Every claim's verdict on planted scores. A claim without an entry in `FAVOURED_CELLS` fails."""

import numpy as np
import pandas as pd
import pytest

from cortexfit.papers.jozwik2019.claims import CLAIMS, judge_claims
from cortexfit.studies.search.subject_scores import SearchScores

LEVELS = {
    "network": ["cornet_s", "cornet_s-untrained", "alexnet"],
    "layer": ["first"],
    "scale": [0.5, 0.75, 1],
    "noise": ["none", "blur", "jitter"],
    "depth_average": [False, True],
    "pca": ["false", "true"],
}
CELLS = pd.MultiIndex.from_product(LEVELS.values(), names=LEVELS).to_frame(index=False)
SUBJECT_COUNT = 8
# Claim -> a query for the cells that it predicts to score higher.
FAVOURED_CELLS = {
    "Scale 0.5 is best for most top cells": "scale == 0.5",
    "Blur or jitter helps": "noise != 'none'",
    "Every top EVC cell has depth averaging": "depth_average",
    "PCA does not help": "pca == 'false'",
    "CORnets are among the best networks": "network == 'cornet_s'",
}


def judge_scores(cell_scores, cells=CELLS, target="EVC"):
    """Return claim -> verdict, for subjects who differ by more than any cells do."""
    scores = np.asarray(cell_scores, float)[:, None] + np.linspace(0, 0.5, SUBJECT_COUNT)
    search = SearchScores("grid", 0, cells, {target: {"main": scores}}, [])
    return {claim.claim: claim.verdict for claim in judge_claims(search)}


@pytest.mark.parametrize(("sign", "expected"), [(1, "reproduced"), (-1, "not reproduced")])
@pytest.mark.parametrize("text", [claim.claim for claim in CLAIMS])
def test_verdict_follows_planted_effect(text, sign, expected):
    noise = np.random.default_rng(0).normal(0, 0.001, len(CELLS))
    verdicts = judge_scores(sign * 0.05 * CELLS.eval(FAVOURED_CELLS[text]) + noise)
    assert verdicts[text] == expected
    assert verdicts.keys() == FAVOURED_CELLS.keys()


def test_pca_without_effect_does_not_help():
    assert judge_scores(CELLS.scale)["PCA does not help"] == "reproduced"


def test_depth_averaging_is_judged_only_for_evc():
    assert "Every top EVC cell has depth averaging" not in judge_scores(CELLS.scale, target="IT")


def test_top_cells_are_not_judged_if_they_are_the_whole_grid():
    cells = CELLS.query("scale == 1 and noise == 'none' and pca == 'false' and depth_average")
    assert judge_scores([0, 0.1, 0.2], cells.reset_index(drop=True)) == {}
