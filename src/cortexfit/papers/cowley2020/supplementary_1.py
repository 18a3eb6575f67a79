"""Supplementary Figure 1: gaudy images as an optimal design for a GLM."""

from collections.abc import Iterator
from functools import partial

from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020.comparisons import judge_plateau
from cortexfit.papers.cowley2020.curve_panels import load_curve_panel
from cortexfit.papers.cowley2020.inputs import PanelFactory
from cortexfit.papers.cowley2020.probe_claims import LOG_RATIO, compute_log_ratio, judge_probe
from cortexfit.papers.cowley2020.probe_panels import load_probe_panel, plot_histogram, plot_spectrum

PANELS: dict[str, PanelFactory] = {
    "supp1a": partial(load_probe_panel, title="Variance of pixels", plot=plot_spectrum),
    "supp1b": partial(
        load_probe_panel,
        title="Design objective",
        plot=partial(plot_histogram, column="objective", xlabel="J, Equation 1"),
    ),
    "supp1d": partial(load_curve_panel, title="GLMs over many sessions"),
}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panels a, b and d."""
    yield from judge_probe(
        tables,
        panel="supp1a",
        text="Supp 1: gaudy images raise the variance of pixels",
        measure=f"{LOG_RATIO} variance; over components",
        compute_samples=partial(compute_log_ratio, column="variance"),
    )
    yield from judge_probe(
        tables,
        panel="supp1b",
        text="Supp 1: gaudy images raise the design objective",
        measure=f"{LOG_RATIO} J; over images",
        compute_samples=partial(compute_log_ratio, column="objective"),
    )
    yield from judge_plateau(tables, panel="supp1d")
