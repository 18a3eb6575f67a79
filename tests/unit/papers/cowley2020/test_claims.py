"""Every claim's verdict on planted data. A claim without an entry in `PLANTED_TABLES` fails."""

import numpy as np
import pytest

from cortexfit.io.result_tables import write_table
from cortexfit.papers.claims import FigureTables
from cortexfit.papers.cowley2020.stages import judge_gaudy_claims
from helpers.planted_claims import (
    PLANTED_TABLES,
    create_curves,
    create_figure_5_scores,
    create_pair,
    create_strategy,
)

CLAIM_TEXTS = [claim.claim for claim in judge_gaudy_claims(FigureTables([]))]


def judge_tables(tables, directory, text):
    """Return the rows of the claims that start with `text`."""
    for stem, table in tables.items():
        write_table(table, directory / f"{stem}.csv")
    claims = judge_gaudy_claims(FigureTables(directory.glob("*.csv")))
    assert {claim.claim for claim in claims} == set(CLAIM_TEXTS)
    return [claim for claim in claims if claim.claim.startswith(text)]


@pytest.mark.parametrize(("sign", "expected"), [(1, "reproduced"), (-1, "not reproduced")])
@pytest.mark.parametrize("text", CLAIM_TEXTS)
def test_verdict_follows_planted_effect(tmp_path, text, sign, expected):
    assert text in PLANTED_TABLES, "Add this claim to helpers/planted_claims.py."
    claims = judge_tables(PLANTED_TABLES[text](sign), tmp_path, text)
    assert {claim.verdict for claim in claims} == {expected}


def test_every_planted_table_has_a_claim():
    assert set(PLANTED_TABLES) <= set(CLAIM_TEXTS)


@pytest.mark.parametrize(
    ("stem", "text"), [("gaudy_supp3a", "Supp 3a"), ("gaudy_fig4b", "Fig 4b: the normal curve")]
)
def test_claim_about_shape_of_curve_is_not_run_on_one_session(tmp_path, stem, text):
    [claim] = judge_tables({stem: create_curves(*create_pair(0.1))}, tmp_path, text)
    assert claim.verdict == "not run"


def test_comparison_judges_each_strategy_separately(tmp_path):
    scores = {"gaudy": 0.5, "gaudy_dark": 0.4, "gaudy_light": 0.6}
    curves = create_curves(*(create_strategy(name, r2) for name, r2 in scores.items()))

    claims = judge_tables({"gaudy_supp4d": curves}, tmp_path, "Supp 4d")

    assert [claim.verdict for claim in claims] == ["reproduced", "not reproduced"]


def test_figure_5b_is_judged_for_each_penalty_and_available_measure(tmp_path):
    scores = create_figure_5_scores(readout=0.65)
    scores.loc[(scores.model == "linear") & (scores.penalty == "tuned"), "r2"] += 0.1

    claims = judge_tables({"gaudy_fig5": scores}, tmp_path, "Fig 5b")
    uncorrected = judge_tables(
        {"gaudy_fig5": scores.assign(r2_inflated=np.nan)}, tmp_path, "Fig 5b"
    )

    measured = {
        (claim.condition.split("; ")[1], "correction" in claim.measure): round(claim.measured, 2)
        for claim in claims
    }
    assert measured == {
        ("fixed penalties", False): 0.05,
        ("fixed penalties", True): 0.05,
        ("tuned penalties", False): -0.05,
        ("tuned penalties", True): 0.05,
    }
    assert uncorrected == claims[::2]
