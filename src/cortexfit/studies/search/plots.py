"""The figures of one search: the effect of each factor, and the scores by layer depth."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortexfit.io.result_tables import read_table
from cortexfit.plotting.style import (
    BLACK,
    BLUE,
    ORANGE,
    SERIES_COLOURS,
    create_axes_grid,
    create_figure,
    create_message_figure,
    save_figure,
)

CLASS_TOKEN_SUFFIX = ":cls"
NO_TARGETS_MESSAGE = "Every target is time-resolved. See timecourse.pdf, or set a `window`."


def draw_factors(*, effects: Path, pdf: Path, png: Path) -> None:
    """Draw the effect and the best score of each factor level, with one axes per target.

    Parameters
    ----------
    effects
        The search's factors.csv, which has no rows if no factor has two levels.
    pdf, png
        The output paths.
    """
    effect_table = read_table(effects, ("factor", "level", "target"))
    save_figure(_create_effects_figure(effect_table), pdf, png)


def _create_effects_figure(effects: pd.DataFrame) -> Figure:
    if effects.empty:
        return create_message_figure("No factor has two levels, or every target is time-resolved.")
    targets = effects.groupby("target", sort=False)
    levels = effects[["factor", "level"]].drop_duplicates()
    line_count = len(levels) + levels.factor.nunique()
    figure = create_figure(targets.ngroups + 0.6, 0.5 + line_count / 17)

    # One line per level, and one empty line before each factor.
    starts_factor = levels.factor != levels.factor.shift()
    y_positions = np.arange(len(levels)) + starts_factor.cumsum().to_numpy()
    axes = figure.subplots(1, targets.ngroups, sharey=True, squeeze=False)[0]
    for ax, (target, target_effects) in zip(axes, targets, strict=True):
        _plot_effects(ax, levels.merge(target_effects, how="left"), y_positions)
        ax.set(title=target, xlabel="selection score, or its change")
    axes[0].set_yticks(y_positions, levels.factor + ": " + levels.level)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _plot_effects(ax: Axes, rows: pd.DataFrame, y_positions: np.ndarray) -> None:
    ax.axvline(0, color="grey", linewidth=0.5)
    ax.hlines(y_positions, rows.effect_low, rows.effect_high, color=BLUE)
    ax.plot(rows.effect, y_positions, "o", color=BLUE, markersize=3, label="effect, 95% interval")
    ax.plot(rows.best, y_positions, "|", color=BLACK, label="best cell")


def draw_depth(*, depths: Path, pdf: Path, png: Path) -> None:
    """Draw each layer's best score against its relative depth, with one axes per target.

    Parameters
    ----------
    depths
        The search's depth.csv, with the columns target, network, layer, depth and score.
    pdf, png
        The output paths.
    """
    targets = read_table(depths, ("target", "network", "layer")).groupby("target", sort=False)
    if not targets.ngroups:
        save_figure(create_message_figure(NO_TARGETS_MESSAGE), pdf, png)
        return
    figure, axes = create_axes_grid(targets.ngroups)
    figure.set_figwidth(figure.get_figwidth() + 2)  # inches for the legend
    for ax, (target, rows) in zip(axes, targets, strict=True):
        networks = rows.groupby("network", sort=False)
        for (network, layers), colour in zip(networks, cycle((BLACK, ORANGE, *SERIES_COLOURS))):
            _plot_layer_scores(ax, layers, network, colour)
        ax.set(title=target, xlabel="relative depth of layer", ylabel="best selection score")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    save_figure(figure, pdf, png)


def _plot_layer_scores(ax: Axes, layers: pd.DataFrame, network: str, colour: str) -> None:
    """Plot a network's feature maps as a solid line, and its class tokens as a dotted line."""
    is_class_token = layers.layer.str.endswith(CLASS_TOKEN_SUFFIX)
    feature_maps = layers[~is_class_token]
    class_tokens = layers[is_class_token]
    ax.plot(feature_maps.depth, feature_maps.score, ".-", color=colour, lw=1, ms=3, label=network)
    if not class_tokens.empty:
        ax.plot(class_tokens.depth, class_tokens.score, ":", color=colour, label="its class token")
