"""Panels of learning curves, and panels of example images."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from cortexfit.papers.cowley2020.inputs import PanelInputs
from cortexfit.plotting.panels import Panel, create_facet_panel
from cortexfit.plotting.style import draw_image_rows
from cortexfit.studies.simulation.plots import count_legend_rows, format_provenance, plot_curves

# Curves that agree in these columns are drawn in the same axes. They differ only in their learning
# rate, their number of sessions or their strategy.
AXES_COLUMNS = [
    "neurons",
    "backbone",
    "images",
    "noise",
    "images_per_session",
    "variant",
    "protocol",
    "readout",
]


def create_curve_panel(curves: pd.DataFrame, title: str) -> Panel:
    """Create a panel with one axes per condition, or a placeholder if `curves` has no rows."""
    if curves.empty:
        return Panel(title, curves, _draw_placeholder)
    return create_facet_panel(
        title,
        curves,
        AXES_COLUMNS,
        _plot_condition,
        legend_row_count=count_legend_rows(curves),
        footnote=format_provenance(curves),
    )


def load_curve_panel(inputs: PanelInputs, *, title: str) -> Panel:
    """Create a panel of all the learning curves of `inputs`."""
    return create_curve_panel(inputs.read_curves(), title)


def _draw_placeholder(figure: FigureBase) -> None:
    figure.text(0.5, 0.5, "not in this config", ha="center", color="grey")


def _plot_condition(ax: Axes, curves: pd.DataFrame) -> None:
    plot_curves(ax, curves)
    labels = curves.iloc[0]
    title = (
        f"{labels.neurons}\n{labels.protocol} protocol\n"
        f"{labels.readout}, {labels.images_per_session} images a session"
    )
    if labels.noise != "none":
        title += f", noise: {labels.noise}"
    if labels.variant != "main":
        title += f" ({labels.variant})"
    ax.set_title(title)


def create_example_panel(image_rows: dict[str, np.ndarray], title: str) -> Panel:
    """Create a panel of `image_rows` (label -> images). Its table counts each image's colours."""
    colour_counts = [
        {"row": label, "image": number, "colours": _count_colours(image)}
        for label, images in image_rows.items()
        for number, image in enumerate(images, start=1)
    ]
    draw = partial(draw_image_rows, image_rows=image_rows)
    return Panel(title, pd.DataFrame(colour_counts), draw, width=2)


def _count_colours(image: np.ndarray) -> int:
    return len(np.unique(image @ [256**2, 256, 1]))
