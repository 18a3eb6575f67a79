"""Read and plot the learning curves of simulations."""

from collections.abc import Iterable
from itertools import cycle
from math import ceil
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cortexfit.io.result_tables import read_table
from cortexfit.plotting.style import (
    IMAGE_TYPE_COLOURS,
    SERIES_COLOURS,
    add_footnote,
    add_heading,
    add_legend_below,
    create_axes_grid,
    save_figure,
)

# The columns of curves.csv that contain user-defined names, which can resemble numbers.
CURVE_TEXT = ("readout", "strategy", "simulation", "images", "variant")
MAX_MARKED_SESSIONS = 9
LEGEND_COLUMN_COUNT = 2


def draw_simulation(*, curves: Path, pdf: Path, png: Path) -> None:
    """Draw the learning curves of one simulation, with one axes per readout.

    Parameters
    ----------
    curves
        The simulation's curves.csv.
    pdf, png
        The output paths.
    """
    curve_table = read_curves([curves])
    readouts = curve_table.groupby("readout", sort=False)
    figure, axes = create_axes_grid(
        readouts.ngroups, legend_row_count=count_legend_rows(curve_table)
    )
    for ax, (readout, readout_curves) in zip(axes, readouts, strict=True):
        plot_curves(ax, readout_curves)
        ax.set_title(readout)

    bottom = min(ax.get_ylim()[0] for ax in axes)
    top = max(ax.get_ylim()[1] for ax in axes)
    for ax in axes:
        ax.set_ylim(bottom, top)
    add_heading(figure, f"Simulated neurons: {curve_table.neurons.iloc[0]}")
    add_footnote(figure, format_provenance(curve_table))
    save_figure(figure, pdf, png)


def read_curves(files: Iterable[Path]) -> pd.DataFrame:
    """Concatenate the curves.csv files of one or more simulations."""
    return pd.concat([read_table(file, CURVE_TEXT) for file in files], ignore_index=True)


def plot_curves(ax: Axes, curves: pd.DataFrame) -> None:
    """Plot each strategy of one readout as the mean and standard deviation of r2 over runs.

    If `curves` has several learning-rate modes (column `rate`), the shared mode is dashed.
    """
    other_strategies = [name for name in curves.strategy.unique() if name not in IMAGE_TYPE_COLOURS]
    colours = IMAGE_TYPE_COLOURS | dict(zip(other_strategies, cycle(SERIES_COLOURS)))
    has_several_rates = curves.rate.nunique() > 1

    for (strategy, rate), strategy_curves in curves.groupby(["strategy", "rate"], sort=False):
        scores = strategy_curves.groupby("session").r2
        mean = scores.mean()
        sd = scores.std(ddof=0)
        ax.plot(
            mean,
            color=colours[strategy],
            linestyle="--" if has_several_rates and rate == "shared" else "-",
            marker="." if len(mean) <= MAX_MARKED_SESSIONS else None,
            linewidth=1.2,
            label=f"{strategy}, {rate} rate" if has_several_rates else strategy,
        )
        ax.fill_between(mean.index, mean - sd, mean + sd, color=colours[strategy], alpha=0.15, lw=0)

    ax.set(xlabel="sessions", ylabel="held-out r²")
    bottom, top = ax.get_ylim()
    ax.set_ylim(min(0, bottom), top + 0.03 * abs(ax.dataLim.y1))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    first_rate = curves.rate.iloc[0]
    legend_title = None if has_several_rates or first_rate == "own" else f"{first_rate} rate"
    add_legend_below(ax, legend_title, LEGEND_COLUMN_COUNT)


def count_legend_rows(curves: pd.DataFrame) -> int:
    """Return the most rows, with its title, that a legend of `plot_curves` has for `curves`."""
    entry_count = (
        curves.drop_duplicates(["readout", "strategy", "rate"]).readout.value_counts().max()
    )
    return 1 + ceil(entry_count / LEGEND_COLUMN_COUNT)


def format_provenance(curves: pd.DataFrame) -> str:
    """Return a footnote that names the image sets and backbones of `curves`."""
    image_sets = ", ".join(curves.images.unique())
    backbones = ", ".join(curves.backbone.unique())
    return f"Images: {image_sets}\nInput: {backbones}. Spread: s.d. over runs"
