"""The figures of a search's held-out scores: by layer, and by selected model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortexfit.io.result_tables import read_table
from cortexfit.plotting.style import (
    BLACK,
    BLUE,
    ORANGE,
    PANEL_WIDTH_INCHES,
    add_shared_legend,
    create_axes_grid,
    create_message_figure,
    save_figure,
)
from cortexfit.studies.search.plots import NO_TARGETS_MESSAGE

TEXT_COLUMNS = ("dataset", "target", "network", "layer")
CEILING_STYLE: dict[str, Any] = {
    "color": "#E3E3E3",
    "lw": 0,
    "zorder": 0,
    "label": "lower to upper noise ceiling",
}
INCHES_PER_LAYER = 0.2
MAX_FIGURE_WIDTH_INCHES = 13
# The horizontal distance between the two analyses of a layer, as a fraction of the layer spacing.
ANALYSIS_OFFSET = 0.3


def draw_layers(*, table: Path, pdf: Path, png: Path) -> None:
    """Draw each layer's held-out and conventional score, with one axes per dataset and target.

    Parameters
    ----------
    table
        The search's layers.csv.
    pdf, png
        The output paths.
    """
    scores = read_table(table, TEXT_COLUMNS)
    panels = scores.groupby(["dataset", "target"], sort=False)
    if not panels.ngroups:
        save_figure(create_message_figure(NO_TARGETS_MESSAGE), pdf, png)
        return
    width = max(PANEL_WIDTH_INCHES + 1, 1 + INCHES_PER_LAYER * panels.size().max())
    column_count = min(panels.ngroups, max(1, int(MAX_FIGURE_WIDTH_INCHES / width)))
    figure, axes = create_axes_grid(panels.ngroups, column_count)
    figure.set_size_inches(width * column_count, 1.3 * figure.get_figheight() + 0.6)
    for ax, (_, rows) in zip(axes, panels, strict=True):
        _plot_layers(ax, rows)
        _annotate_axes(ax, rows)
    _add_legend(figure)
    save_figure(figure, pdf, png)


def _plot_layers(ax: Axes, rows: pd.DataFrame) -> None:
    # One position per layer, and one empty position between networks.
    starts_network = rows.network != rows.network.shift()
    rows = rows.assign(x=np.arange(len(rows)) + starts_network.cumsum())
    analyses = [
        ("", BLUE, "o", "held out, other factors chosen"),
        ("plain_", ORANGE, "s", "plain features, all stimuli"),
    ]
    for index, (prefix, colour, marker, label) in enumerate(analyses):
        x = rows.x + (index - 0.5) * ANALYSIS_OFFSET
        scores = rows[f"{prefix}score"]
        for _, layers in rows.groupby("network", sort=False):
            ax.plot(x[layers.index], scores[layers.index], color=colour, lw=0.6)
        ax.vlines(x, rows[f"{prefix}low"], rows[f"{prefix}high"], color=colour, lw=1)
        is_tied = rows[f"{prefix}tied"]
        style: dict[str, Any] = {
            "marker": marker,
            "linestyle": "",
            "color": colour,
            "markersize": 3.5,
        }
        ax.plot(x[is_tied], scores[is_tied], label=f"{label}; 95% interval", **style)
        ax.plot(x[~is_tied], scores[~is_tied], markerfacecolor="white", **style)
    label = "below the best layer (paired test, corrected p < 0.05)"
    ax.plot([], "o", color=BLACK, markerfacecolor="white", markersize=3.5, label=label)

    ax.set_xticks(rows.x, rows.layer.fillna(rows.network), rotation=90)
    network_centres = rows.dropna(subset="layer").groupby("network", sort=False).x.mean()
    for network, x in network_centres.items():
        ax.text(x, 0.99, network, transform=ax.get_xaxis_transform(), ha="center", va="top", size=7)
    ax.margins(y=0.1)


def draw_heldout(*, table: Path, pdf: Path, png: Path) -> None:
    """Draw the selected models' held-out scores, with one axes per dataset and target.

    Parameters
    ----------
    table
        The search's heldout.csv.
    pdf, png
        The output paths.
    """
    panels = read_table(table, TEXT_COLUMNS).groupby(["dataset", "target"], sort=False)
    if not panels.ngroups:
        save_figure(create_message_figure(NO_TARGETS_MESSAGE), pdf, png)
        return
    figure, axes = create_axes_grid(panels.ngroups)
    for ax, (_, rows) in zip(axes, panels, strict=True):
        ax.vlines(rows.model, rows.low, rows.high, color=BLUE, lw=1)
        ax.plot(rows.model, rows.score, "o", color=BLUE, markersize=4, label="95% interval")
        ax.set(xlabel="model", xlim=(-0.5, len(rows) - 0.5))
        _annotate_axes(ax, rows)
    _add_legend(figure)
    save_figure(figure, pdf, png)


def _annotate_axes(ax: Axes, rows: pd.DataFrame) -> None:
    """Label the axes of one dataset and target, and draw the band between its noise ceilings."""
    first_row = rows.iloc[0]
    scheme = "" if first_row.scheme == "folds" else f" ({first_row.scheme})"
    ax.set_title(f"{first_row.target}, {first_row.dataset}{scheme}")
    ax.set_ylabel(format_score_label(rows.lower_ceiling))
    ax.axhline(0, color="grey", linewidth=0.5)
    if pd.notna(first_row.lower_ceiling):
        ax.axhspan(first_row.lower_ceiling, 1, **CEILING_STYLE)


def format_score_label(lower_ceilings: pd.Series) -> str:
    """Return the label of a score axis. A single subject has no ceiling to divide by."""
    return "rho² / upper ceiling" if lower_ceilings.notna().any() else "rho² (one subject)"


def _add_legend(figure: Figure) -> None:
    is_wide = figure.get_figwidth() > 2 * PANEL_WIDTH_INCHES
    add_shared_legend(figure, column_count=2 if is_wide else 1)
