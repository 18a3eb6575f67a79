"""Panels of probes: measurements on a simulation's neurons, features or trained readout.

In a probe table, `images` is "normal" or "gaudy", and `number` is the 1-based index of the image,
component, neuron or run.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from cortexfit.papers.cowley2020.inputs import PanelInputs
from cortexfit.plotting.panels import Panel, create_facet_panel
from cortexfit.plotting.style import IMAGE_TYPE_COLOURS

HISTOGRAM_BIN_COUNT = 30
# A log axis whose limits have a smaller ratio than this also has ticks between powers of ten.
MAX_SUBDIVIDED_AXIS_RATIO = 100


def load_probe_panel(
    inputs: PanelInputs, *, title: str, plot: Callable[[Axes, pd.DataFrame], None]
) -> Panel:
    """Create a panel with one axes per simulation, in which `plot` draws its probe table."""

    def plot_simulation(ax: Axes, rows: pd.DataFrame) -> None:
        plot(ax, rows)
        protocol, neurons, *_ = rows.condition.iloc[0].split("; ")
        ax.set_title(f"{neurons}\n{protocol}")

    return create_facet_panel(title, inputs.read_probe_table(), ["condition"], plot_simulation)


def plot_scatter(
    ax: Axes, table: pd.DataFrame, *, x: str, y: str, xlabel: str, ylabel: str
) -> None:
    """Plot column `y` against column `x` for each image type."""
    for image_type, rows in table.groupby("images", sort=False):
        colour = IMAGE_TYPE_COLOURS[image_type]
        ax.plot(rows[x], rows[y], ".", ms=2, color=colour, label=image_type, rasterized=True)
    ax.set(xlabel=xlabel, ylabel=ylabel)


def plot_spectrum(ax: Axes, table: pd.DataFrame) -> None:
    """Plot the variance along each principal component for each image type, on a log scale."""
    for image_type, rows in table.groupby("images", sort=False):
        colour = IMAGE_TYPE_COLOURS[image_type]
        ax.semilogy(rows.number, rows.variance, color=colour, lw=1, label=image_type)
    low, high = ax.get_ylim()
    if high / low < MAX_SUBDIVIDED_AXIS_RATIO:
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    # The default tick labels use mathtext, which the style disables.
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel="principal component", ylabel="variance")


def plot_histogram(ax: Axes, table: pd.DataFrame, *, column: str, xlabel: str) -> None:
    """Plot a histogram of `column` for each image type, with common bins."""
    bin_edges = np.histogram_bin_edges(table[column].dropna(), HISTOGRAM_BIN_COUNT).tolist()
    for image_type, rows in table.groupby("images", sort=False):
        colour = IMAGE_TYPE_COLOURS[image_type]
        ax.hist(rows[column], bin_edges, histtype="step", color=colour, label=image_type)
    ax.set(xlabel=xlabel, ylabel="images")
