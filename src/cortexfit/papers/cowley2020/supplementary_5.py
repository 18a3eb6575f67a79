"""Supplementary Figure 5: ensembles, their disagreement, and active learning for other neurons."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020.comparisons import ACTIVE_LEARNING, GAUDY, judge_comparison
from cortexfit.papers.cowley2020.curve_panels import load_curve_panel
from cortexfit.papers.cowley2020.inputs import PanelFactory
from cortexfit.papers.cowley2020.probe_claims import judge_probe
from cortexfit.papers.cowley2020.probe_panels import load_probe_panel, plot_scatter
from cortexfit.papers.cowley2020.sweep_panels import load_sweep_panel

PANELS: dict[str, PanelFactory] = {
    "supp5a": partial(
        load_sweep_panel,
        title="Ensemble size",
        transforms=["normal"],
        column="members",
        xlabel="members",
    ),
    "supp5b": partial(
        load_probe_panel,
        title="Disagreement and error",
        plot=partial(
            plot_scatter, x="disagreement", y="error", xlabel="disagreement", ylabel="r.m.s. error"
        ),
    ),
    "supp5c": partial(load_curve_panel, title="Active learning for other neurons"),
}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panels a to c."""
    yield from judge_comparison(
        tables,
        panel="supp5a",
        text="Supp 5a: ensembles beat one network",
        first="members > 1",
        second="members == 1",
        is_sweep=True,
    )
    yield from judge_probe(
        tables,
        panel="supp5b",
        text="Supp 5b: disagreement tracks error",
        measure="Spearman's rho; over runs",
        compute_samples=_compute_rank_correlations,
    )
    yield from judge_comparison(
        tables,
        panel="supp5c",
        text="Supp 5c: gaudy matches or beats active learning for other neurons",
        first=GAUDY,
        second=ACTIVE_LEARNING,
        test="non-inferiority",
    )


def _compute_rank_correlations(table: pd.DataFrame) -> pd.Series:
    """Return each run's Spearman correlation between disagreement and error, over images."""
    correlations = {
        run: rows.disagreement.rank().corr(rows.error.rank()) for run, rows in table.groupby("run")
    }
    return pd.Series(correlations)
