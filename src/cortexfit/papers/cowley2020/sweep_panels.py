"""Panels of the final score against one swept parameter."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from cortexfit.papers.cowley2020.inputs import PanelInputs
from cortexfit.plotting.panels import Panel
from cortexfit.plotting.style import (
    BLUE,
    IMAGE_TYPE_COLOURS,
    LEGEND_ROW_HEIGHT,
    add_shared_legend,
    add_subfigure_row,
)
from cortexfit.studies.simulation.plots import format_provenance

MAX_EXAMPLE_COUNT = 6


def load_sweep_panel(
    inputs: PanelInputs, *, title: str, transforms: list[str], column: str, xlabel: str
) -> Panel:
    """Create a panel of the final r2 against `column`, for each simulation and readout.

    Parameters
    ----------
    inputs
        The simulations. Only their strategies that select images at random are used.
    title
        The heading of the panel.
    transforms
        The transforms whose strategies form the sweep. Unless "normal" is among them, the panel
        also shows the normal and gaudy scores as reference lines, and any example images of
        `inputs`.
    column
        The column of curves.csv in which those strategies differ, or "members" for a sweep
        over a simulation's readouts.
    xlabel
        The axis label of `column`.

    Returns
    -------
    Panel
        Its table contains the last session only.
    """
    curves = inputs.read_curves()
    final_scores = _select_last_session(curves[curves.selector == "random"])
    has_one_readout = column != "members"
    group_columns = ["simulation", "readout"] if has_one_readout else ["simulation"]
    groups = final_scores.groupby(group_columns, sort=False)

    def draw_sweeps(figure: FigureBase) -> None:
        subfigures = add_subfigure_row(figure, [1] * groups.ngroups)
        for subfigure, (_, rows) in zip(subfigures, groups, strict=True):
            labels = rows.iloc[0]
            sweep_rows = rows[rows["transform"].isin(transforms)]
            has_baselines = "normal" not in transforms and not sweep_rows.empty
            if has_baselines and inputs.example_files:
                example_ax, ax = subfigure.subplots(2, height_ratios=(1, 4))
                examples = inputs.read_examples(labels.simulation)
                images = [examples[strategy][0] for strategy in sweep_rows.strategy.unique()]
                _draw_examples(example_ax, images)
            else:
                ax = subfigure.subplots()
            if has_baselines:
                _plot_reference_lines(ax, rows)
            plot_sweep(ax, sweep_rows, column, "r2")
            ax.set(xlabel=xlabel, ylabel="final held-out r²")
            readout = f"{labels.readout}, " if has_one_readout else ""
            ax.set_title(f"{labels.neurons}\n{readout}{labels.protocol} protocol")
            add_shared_legend(subfigure)

    return Panel(
        title,
        final_scores,
        draw_sweeps,
        width=groups.ngroups,
        height=(1.2 if inputs.example_files else 1) + LEGEND_ROW_HEIGHT,
        footnote=format_provenance(curves),
    )


def plot_sweep(ax: Axes, rows: pd.DataFrame, x_column: str, y_column: str) -> None:
    """Plot the mean and standard deviation of `y_column` at each value of `x_column`.

    Strategy names are categories in the order of `rows`; numbers are sorted and joined by a line.
    """
    is_categorical = x_column == "strategy"
    scores = rows.groupby(x_column, sort=not is_categorical)[y_column]
    mean = scores.mean()
    x_values = mean.index.str.removeprefix("gaudy_") if is_categorical else mean.index
    line_format = "o" if is_categorical else "o-"
    ax.errorbar(x_values, mean, scores.std(ddof=0), fmt=line_format, color=BLUE, ms=3, lw=1)
    if is_categorical:
        ax.set_xticks(range(len(x_values)), x_values, rotation=30, ha="right")


def _select_last_session(curves: pd.DataFrame) -> pd.DataFrame:
    last_session = curves.groupby(["simulation", "readout"]).session.transform("max")
    return curves[curves.session == last_session]


def _draw_examples(ax: Axes, images: list[np.ndarray]) -> None:
    """Draw up to `MAX_EXAMPLE_COUNT` evenly spaced `images` in one row."""
    indices = np.unique(np.linspace(0, len(images) - 1, MAX_EXAMPLE_COUNT).round().astype(int))
    padding = [(0, 0), (2, 2), (0, 0)]
    tiles = [np.pad(images[index], padding, constant_values=255) for index in indices]
    ax.imshow(np.hstack(tiles))
    ax.axis("off")


def _plot_reference_lines(ax: Axes, rows: pd.DataFrame) -> None:
    """Mark the mean r2 of the normal and gaudy strategies, if `rows` has them."""
    for strategy, colour in IMAGE_TYPE_COLOURS.items():
        scores = rows.r2[rows.strategy == strategy]
        if not scores.empty:
            ax.axhline(scores.mean(), color=colour, lw=1, ls="--", label=strategy)
