"""Supplementary Figure 7: gaudy images as data augmentation for a classifier.

The accuracy table has one row per classifier, run and `share`, the fraction of gaudy images.
"""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from cortexfit.papers.claims import GAUDY_PAPER, Claim, FigureTables
from cortexfit.papers.cowley2020.sweep_panels import plot_sweep
from cortexfit.plotting.panels import Panel, create_facet_panel
from cortexfit.statistics import compute_mean_interval


def create_panel(table: pd.DataFrame) -> Panel:
    """Create a panel of the accuracy table, with one axes per classifier."""
    title = "Gaudy augmentation of a classifier"
    return create_facet_panel(title, table, ["classifier"], _plot_accuracies, legend_row_count=0)


def _plot_accuracies(ax: Axes, rows: pd.DataFrame) -> None:
    plot_sweep(ax, rows, "share", "accuracy")
    ax.set(xlabel="share of presentations that are gaudy", ylabel="test accuracy, s.d. over runs")
    ax.set_title(rows.images.iloc[0])


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Compare each positive fraction with no augmentation, paired by run."""
    claim = Claim(
        "Supp 7: gaudy augmentation improves a classifier",
        GAUDY_PAPER,
        measure="test accuracy minus that without; over runs",
    )
    table = tables.read("gaudy_supp7", ("classifier", "images"))
    if table is None or not table.share.any():
        yield claim
        return
    for _, rows in table.groupby("classifier", sort=False):
        labels = rows.iloc[0]
        accuracies = rows.pivot(index="run", columns="share", values="accuracy")
        schedule = f"{len(accuracies)} runs of {labels.epochs} epochs"
        for fraction in accuracies.columns[1:]:  # the first column is the fraction 0
            gain = compute_mean_interval(accuracies[fraction] - accuracies[0])
            yield claim.judge_positive(gain, f"{labels.images}; share {fraction:g}; {schedule}")
