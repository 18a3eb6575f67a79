"""The figure of a search's time courses."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from cortexfit.io.result_tables import read_table
from cortexfit.plotting.style import (
    BLACK,
    RED,
    SERIES_COLOURS,
    add_footnote,
    add_legend_below,
    create_figure,
    create_message_figure,
    save_figure,
)
from cortexfit.studies.search.score_plots import CEILING_STYLE, TEXT_COLUMNS, format_score_label

# The number of layer names that fit in the standard panel height.
LAYERS_PER_PANEL = 16
# The spacing of the significance bars, as a fraction of the upper ceiling's peak.
BAR_SPACING = 0.04


def draw_time_courses(*, table: Path, pdf: Path, png: Path) -> None:
    """Draw a row for each dataset and target: the curves, and a map of the layers' scores.

    Parameters
    ----------
    table
        The search's timecourse.csv.
    pdf, png
        The output paths.
    """
    scores = read_table(table, (*TEXT_COLUMNS, "model"))
    if scores.empty:
        save_figure(create_message_figure("No target is time-resolved."), pdf, png)
        return
    panels = scores.groupby(["dataset", "target"], sort=False)
    layer_count = scores.dropna(subset="layer").model.nunique()
    figure = create_figure(3.4, panels.ngroups * max(1.2, layer_count / LAYERS_PER_PANEL) + 0.1)
    axes = figure.subplots(panels.ngroups, 2, squeeze=False)
    for (curve_ax, map_ax), ((dataset, target), rows) in zip(axes, panels, strict=True):
        _plot_curves(curve_ax, rows)
        _plot_layer_map(map_ax, rows.dropna(subset="layer"))
        curve_ax.set_title(f"{target}, {dataset}")
    add_footnote(
        figure,
        "Held-out scores, relative to the peak of the upper ceiling. Bars (left) and full colour "
        "(right) mark significant clusters (corrected p < 0.05). Dots mark the peaks.",
    )
    save_figure(figure, pdf, png)


def _plot_curves(ax: Axes, rows: pd.DataFrame) -> None:
    """Plot the ceilings, the models with their significance bars, and the layers as thin lines."""
    time_points = rows.drop_duplicates("time")
    if time_points.lower_ceiling.notna().any():
        ax.fill_between(
            time_points.time, time_points.lower_ceiling, time_points.upper_ceiling, **CEILING_STYLE
        )
    layers = rows.dropna(subset="layer").groupby("model", sort=False)
    layer_colours = colormaps["copper_r"](np.linspace(0, 0.7, layers.ngroups))
    for index, (_, curve) in enumerate(layers):
        label = "layers, first to last: light to dark" if index == 0 else None
        ax.plot(curve.time, curve.score, color=layer_colours[index], lw=0.6, label=label)

    models = rows[rows.layer.isna()].groupby("model", sort=False)
    bar_spacing = BAR_SPACING * max(map(abs, ax.get_ylim()))
    colours = cycle(SERIES_COLOURS)
    for index, (model, curve) in enumerate(models, start=1):
        [line] = ax.plot(curve.time, curve.score, color=next(colours), lw=1.2, label=model)
        bar_heights = np.where(curve.significant, rows.score.min() - index * bar_spacing, np.nan)
        ax.plot(curve.time, bar_heights, color=line.get_color(), lw=2, marker="s", markersize=1)
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.set(xlabel="time", ylabel=format_score_label(rows.lower_ceiling))
    add_legend_below(ax, column_count=2)


def _plot_layer_map(ax: Axes, rows: pd.DataFrame) -> None:
    """Draw the scores by layer and time, faded where they are not significant."""
    times = rows.time.unique()
    names = rows.model.unique()
    scores = rows.score.to_numpy().reshape(len(names), len(times))
    is_significant = rows.significant.to_numpy().reshape(scores.shape)
    y_positions = np.arange(len(names))
    mesh = ax.pcolormesh(times, y_positions, scores, cmap="viridis", rasterized=True)
    overlay = np.where(is_significant, np.nan, 1)
    white = ListedColormap(["white"])
    ax.pcolormesh(times, y_positions, overlay, cmap=white, alpha=0.8, rasterized=True)
    has_peak = is_significant.any(axis=1)
    peak_times = times[np.where(is_significant, scores, -np.inf).argmax(axis=1)]
    ax.plot(peak_times[has_peak], y_positions[has_peak], "o", color=RED, mec=BLACK, mew=0.5, ms=3)
    ax.set_yticks(y_positions, names, size=7)
    ax.set_xlabel("time")
    ax.figure.colorbar(mesh, ax=ax, label=format_score_label(rows.lower_ceiling))
