"""The conditions under which gaudy images help: a map over learning rate and feature scale."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from cortexfit.plotting.panels import Panel, create_facet_panel, save_panels
from cortexfit.plotting.style import LEGEND_ROW_HEIGHT, add_shared_legend, assign_readout_colours
from cortexfit.readouts.learning_curves import pivot_by_run
from cortexfit.statistics import compute_mean_interval
from cortexfit.studies.simulation.plots import read_curves

# Readouts that agree in these columns share one map.
MAP_COLUMNS = ["simulation", "activation"]
STANDARDISED = "standardised"
PROTOCOL_MARKERS = {"published": "o", "corrected": "s"}


def draw_conditions(*, curves: list[Path], pdf: Path, png: Path, table: Path) -> None:
    """Draw the final gain from gaudy images for each readout of the simulations.

    Parameters
    ----------
    curves
        The curves.csv of each simulation.
    pdf, png, table
        The output paths of the figure and of its data.
    """
    curve_table = read_curves(curves)
    gains = summarise_conditions(curve_table)
    footnote = (
        f"Images: {', '.join(curve_table.images.unique())}. "
        f"Neurons: {', '.join(curve_table.neurons.unique())}. "
        f"Input: {', '.join(curve_table.backbone.unique())}.\n"
        "A cell gives the gain, and below it the r² with normal images. "
        "Bars are 95% intervals over paired runs, and a star marks one that excludes 0."
    )
    plot_map = partial(_plot_map, colour_limit=max(gains.gain.abs().max(), 0.01))
    panels = {
        "a": create_facet_panel(
            "The gain at the last session", gains, MAP_COLUMNS, plot_map, footnote=footnote
        ),
        "b": Panel(
            "The gain against the score",
            gains,
            partial(_draw_scatter, gains=gains),
            height=1 + 2 * LEGEND_ROW_HEIGHT,
        ),
    }
    save_panels(panels, gains, pdf=pdf, png=png, table=table)


def summarise_conditions(curves: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each simulation and readout, with its settings and its final scores.

    The columns `normal_r2`, `gaudy_r2` and `gain` each have an interval over runs. Where rates
    were tuned, `learning_rate` is the normal strategy's.
    """
    label_columns = [
        *MAP_COLUMNS,
        "readout",
        "protocol",
        "schedule",
        "learning_rate",
        "feature_scale",
    ]
    rows = []
    for _, readout_curves in curves.groupby(["simulation", "readout"], sort=False):
        normal_scores = pivot_by_run(readout_curves, "normal").iloc[:, -1]
        gaudy_scores = pivot_by_run(readout_curves, "gaudy").iloc[:, -1]
        labels = readout_curves[readout_curves.strategy == "normal"].iloc[0][label_columns]
        rows.append(
            labels.to_dict()
            | compute_mean_interval(normal_scores).to_columns("normal_r2")
            | compute_mean_interval(gaudy_scores).to_columns("gaudy_r2")
            | compute_mean_interval(gaudy_scores - normal_scores).to_columns("gain")
        )
    return pd.DataFrame(rows)


def _plot_map(ax: Axes, rows: pd.DataFrame, colour_limit: float) -> None:
    """Plot a cell for each of `rows`. Standardised features, whose scale is NaN, come last."""
    rates, rate_indices = np.unique(rows.learning_rate, return_inverse=True)
    scales, scale_indices = np.unique(rows.feature_scale.astype(float), return_inverse=True)
    cells = np.full((len(scales), len(rates)), np.nan)
    cells[scale_indices, rate_indices] = rows.gain
    ax.imshow(
        cells, cmap="PuOr_r", vmin=-colour_limit, vmax=colour_limit, origin="lower", aspect="auto"
    )
    for x, y, row in zip(rate_indices, scale_indices, rows.itertuples(), strict=True):
        star = "*" if row.gain_low > 0 or row.gain_high < 0 else ""
        colour = "white" if abs(row.gain) > 0.6 * colour_limit else "black"
        text = f"{row.gain:+.3f}{star}\n({row.normal_r2:.2f})"
        ax.text(x, y, text, ha="center", va="center", color=colour, fontsize=7)
    ax.set_xticks(range(len(rates)), [f"{rate:g}" for rate in rates])
    scale_labels = [STANDARDISED if np.isnan(scale) else f"x{scale:g}" for scale in scales]
    ax.set_yticks(range(len(scales)), scale_labels)
    ax.set(xlabel="learning rate", ylabel="features")
    labels = rows.iloc[0]
    ax.set_title(f"{labels.activation}, {labels.protocol} protocol\n{labels.schedule}")


def _draw_scatter(figure: FigureBase, gains: pd.DataFrame) -> None:
    ax = figure.subplots()
    ax.axhline(0, color="grey", lw=0.8)
    colours = assign_readout_colours(f"paper_{activation}" for activation in gains.activation)
    for (activation, protocol), rows in gains.groupby(["activation", "protocol"], sort=False):
        ax.errorbar(
            rows.normal_r2,
            rows.gain,
            rows.gain_high - rows.gain,
            fmt=PROTOCOL_MARKERS[protocol],
            color=colours[f"paper_{activation}"],
            ms=3,
            lw=0.8,
            label=f"{activation}, {protocol}",
        )
    ax.set(xlabel="held-out r² with normal images", ylabel="gaudy minus normal r²")
    add_shared_legend(figure, column_count=2)
