"""Supplementary Figure 2: feature variance, the score, the gaudy fraction and other readouts."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020.comparisons import GAUDY, NORMAL, judge_comparison
from cortexfit.papers.cowley2020.curve_panels import load_curve_panel
from cortexfit.papers.cowley2020.inputs import PanelFactory
from cortexfit.papers.cowley2020.probe_claims import LOG_RATIO, compute_log_ratio, judge_probe
from cortexfit.papers.cowley2020.probe_panels import load_probe_panel, plot_scatter, plot_spectrum
from cortexfit.papers.cowley2020.sweep_panels import load_sweep_panel

# The amount by which r2 may exceed the explained variance.
SCORE_MARGIN = 0.02

PANELS: dict[str, PanelFactory] = {
    "supp2a": partial(load_probe_panel, title="Variance of features", plot=plot_spectrum),
    "supp2b": partial(
        load_probe_panel,
        title="Each neuron's two scores",
        plot=partial(
            plot_scatter, x="r2", y="explained_variance", xlabel="r²", ylabel="1 - SSE/SST"
        ),
    ),
    "supp2c": partial(
        load_sweep_panel,
        title="The mix",
        transforms=["normal", "gaudy"],
        column="share",
        xlabel="share of gaudy images",
    ),
    "supp2d": partial(load_curve_panel, title="A deeper readout"),
    "supp2e": partial(load_curve_panel, title="A readout from pixels"),
}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panels a to e."""
    yield from judge_probe(
        tables,
        panel="supp2a",
        text="Supp 2a: gaudy images raise the variance along minor feature dimensions",
        measure=f"{LOG_RATIO} variance; over the lesser half of the components",
        compute_samples=_compute_minor_component_ratios,
    )
    yield from judge_probe(
        tables,
        panel="supp2b",
        text="Supp 2b: r2 stands for the fraction of variance explained",
        measure=f"explained variance minus r2, plus a margin of {SCORE_MARGIN}; over neurons",
        compute_samples=lambda table: table.explained_variance - table.r2 + SCORE_MARGIN,
    )
    yield from judge_comparison(
        tables,
        panel="supp2c",
        text="Supp 2c: a mix beats gaudy images alone",
        first="transform == 'gaudy' and share == 0.5",
        second="transform == 'gaudy' and share == 1",
        is_sweep=True,
    )
    yield from judge_comparison(
        tables,
        panel="supp2d",
        text="Supp 2d: the gain holds with a deeper readout",
        first=GAUDY,
        second=NORMAL,
    )
    yield from judge_comparison(
        tables,
        panel="supp2e",
        text="Supp 2e: the gain holds for a readout from pixels",
        first=GAUDY,
        second=NORMAL,
    )


def _compute_minor_component_ratios(table: pd.DataFrame) -> pd.Series:
    """Return the log variance ratios of the second half of the principal components."""
    is_minor = table.number > table.number.max() / 2
    return compute_log_ratio(table[is_minor], "variance")
