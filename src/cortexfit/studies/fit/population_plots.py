"""The figure of a fit's population: receptive fields, ceilings and differences between readouts."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection

from cortexfit.io.result_tables import read_table
from cortexfit.plotting.style import (
    BLACK,
    SERIES_COLOURS,
    assign_readout_colours,
    create_axes_grid,
    save_figure,
)
from cortexfit.studies.fit.neuron_table import IMAGE_FRACTIONS

MAX_CIRCLES = 300
MAX_DIFFERENCES = 24
MAX_COMPARISONS = 6
TEXT_COLUMNS = ("readout", "reference", "session", "region", "neuron")


def draw_population(*, scores: Path, differences: Path, pdf: Path, png: Path) -> None:
    """Draw the panels for which the fit's neurons.csv and differences.csv have values."""
    neurons = read_table(scores, TEXT_COLUMNS).fillna({"region": ""})
    comparisons = read_table(differences, TEXT_COLUMNS).fillna({"region": ""})
    neurons["group"] = neurons.region if neurons.region.any() else neurons.session
    groups = neurons.group.unique()
    # With more groups than colours, a legend would be ambiguous.
    colours = dict(zip(groups, SERIES_COLOURS, strict=False))
    neurons["colour"] = neurons.group.map(colours) if len(groups) == len(colours) else BLACK
    if len(groups) == 1:
        neurons["colour"] = neurons.readout.map(assign_readout_colours(neurons.readout))

    panels = list(_iterate_panels(neurons, comparisons))
    figure, axes = create_axes_grid(len(panels))
    for draw_panel, ax in zip(panels, axes, strict=True):
        draw_panel(ax)
    if 1 < len(groups) == len(colours):
        handles = [axes[0].plot([], [], "o", color=colour)[0] for colour in colours.values()]
        labels = [group or "unknown region" for group in groups]
        figure.legend(handles, labels, loc="outside lower center", ncols=4)
    save_figure(figure, pdf, png)


def _iterate_panels(
    neurons: pd.DataFrame, comparisons: pd.DataFrame
) -> Iterator[Callable[[Axes], None]]:
    fields = neurons.drop_duplicates(["session", "neuron"])
    if fields.group.nunique() == 1:
        fields = fields.assign(colour=BLACK)
    for _, rows in fields.groupby("rf_unit", sort=False):
        yield partial(_plot_receptive_fields, rows)
    for _, rows in neurons.groupby("readout", sort=False):
        yield partial(_plot_ceilings if rows.noise_ceiling.notna().any() else _plot_scores, rows)
    pairs = list(comparisons.groupby(["readout", "reference"], sort=False))
    for _, rows in pairs[:MAX_COMPARISONS]:
        yield partial(_plot_differences, rows)


def _plot_points(ax: Axes, x: pd.Series, y: pd.Series, colours: pd.Series) -> None:
    size = float(np.clip(2000 / len(x), 1, 10))
    ax.scatter(x, y, s=size, c=colours.tolist(), lw=0, alpha=0.8, rasterized=True)


def _plot_receptive_fields(fields: pd.DataFrame, ax: Axes) -> None:
    """Draw every centre, and circles of one s.d. for evenly spaced neurons."""
    sample = fields.iloc[:: ceil(len(fields) / MAX_CIRCLES)]
    centres = sample[["rf_x", "rf_y"]].to_numpy()
    radii = sample.rf_size.to_numpy()
    circles = EllipseCollection(
        2 * radii, 2 * radii, 0, units="xy", offsets=centres, offset_transform=ax.transData
    )
    circles.set(facecolor="none", edgecolor=sample.colour.tolist(), linewidth=0.5, alpha=0.35)
    ax.add_collection(circles, autolim=False)
    ax.update_datalim(np.vstack([centres - radii[:, None], centres + radii[:, None]]))
    _plot_points(ax, fields.rf_x, fields.rf_y, fields.colour)
    unit = fields.rf_unit.iloc[0]
    if unit == IMAGE_FRACTIONS:
        ax.set(xlim=(0, 1), ylim=(1, 0))
    else:
        ax.plot(0, 0, "+", color=BLACK)
    ax.set(xlabel=f"x, in {unit}", ylabel="y, in the same unit", aspect="equal")
    ax.set_title(f"{len(fields):,} receptive fields (circles: 1 s.d.)")


def _plot_ceilings(neurons: pd.DataFrame, ax: Axes) -> None:
    _plot_points(ax, neurons.noise_ceiling, neurons.r2, neurons.colour)
    ax.plot([0, 1], [0, 1], color="grey", lw=0.5)
    ax.set(title=neurons.readout.iloc[0], xlabel="noise ceiling (r²)", ylabel="held-out r²")


def _plot_scores(neurons: pd.DataFrame, ax: Axes) -> None:
    ax.hist(
        neurons.r2.dropna(),
        bins=30,
        color=neurons.colour.iloc[0] if neurons.group.nunique() == 1 else BLACK,
    )
    title = f"{neurons.readout.iloc[0]} (no repeats, so no ceiling)"
    ax.set(title=title, xlabel="held-out r²", ylabel="neurons")


def _plot_differences(comparisons: pd.DataFrame, ax: Axes) -> None:
    rows = comparisons.head(MAX_DIFFERENCES)
    positions = np.arange(len(rows))
    ax.hlines(positions, rows.r2_difference_low, rows.r2_difference_high, color=BLACK, lw=1)
    ax.plot(rows.r2_difference, positions, "o", color=BLACK, ms=3)
    ax.axvline(0, color="grey", lw=0.5)
    ax.locator_params("x", nbins=4)
    ax.set_yticks(positions, (rows.session + " " + rows.region).str.strip(), fontsize=6)
    title = f"{rows.readout.iloc[0]} minus {rows.reference.iloc[0]}"
    if len(rows) < len(comparisons):
        title += f" (first {len(rows)} of {len(comparisons)})"
    ax.set(title=title, xlabel="difference in mean r², 95% interval", ylim=(len(rows) - 0.5, -0.5))
