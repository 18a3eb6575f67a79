"""A plan's contact sheet: thumbnails of its stimuli, and histograms of their statistics."""

from math import ceil, sqrt

import numpy as np
import pandas as pd
from matplotlib.figure import Figure, FigureBase

from cortexfit.plotting.style import add_axes_row, add_heading, add_subfigure_column, create_figure

MOSAIC_WIDTH_PIXELS = 1600
MOSAIC_ASPECT_RATIO = 1.5
MIN_THUMBNAIL_SIZE = 8
MAX_THUMBNAIL_SIZE = 96
HISTOGRAM_BIN_COUNT = 30
# Column of the stimulus table -> axis label.
HISTOGRAM_LABELS = {
    "luminance": "mean luminance, as a share of white",
    "contrast": "r.m.s. contrast",
}


def get_thumbnail_size(stimulus_count: int) -> int:
    """Return the thumbnail width and height, in pixels, for `stimulus_count` stimuli."""
    size = MOSAIC_WIDTH_PIXELS // _get_column_count(stimulus_count)
    return int(np.clip(size, MIN_THUMBNAIL_SIZE, MAX_THUMBNAIL_SIZE))


def draw_contact_sheet(name: str, thumbnails: list[np.ndarray], table: pd.DataFrame) -> Figure:
    """Draw the stimuli of a plan above histograms of their luminance and contrast.

    Parameters
    ----------
    name
        The name of the plan.
    thumbnails
        A (size, size, 3) uint8 image for each row of `table`.
    table
        One row per stimulus, with the columns role, transform, luminance and contrast.

    Returns
    -------
    Figure
        The unsaved figure.
    """
    mosaic = _create_mosaic(thumbnails)
    mosaic_height = 4.3 * mosaic.shape[0] / mosaic.shape[1]
    figure = create_figure(3.6, mosaic_height + 0.8)
    mosaic_figure, histogram_figure = add_subfigure_column(figure, [mosaic_height, 0.7])

    add_heading(mosaic_figure, f"{name}: {len(table)} stimuli, in the order of conditions.csv")
    ax = mosaic_figure.subplots()
    ax.imshow(mosaic)
    ax.axis("off")
    _draw_histograms(histogram_figure, table)
    return figure


def _get_column_count(stimulus_count: int) -> int:
    return ceil(sqrt(MOSAIC_ASPECT_RATIO * stimulus_count))


def _create_mosaic(thumbnails: list[np.ndarray]) -> np.ndarray:
    """Tile `thumbnails` in row-major order, with white borders and a white-padded last row."""
    column_count = _get_column_count(len(thumbnails))
    blank_tile_count = -len(thumbnails) % column_count
    padding = [(0, blank_tile_count), (1, 1), (1, 1), (0, 0)]
    tiles = np.pad(thumbnails, padding, constant_values=255)
    rows = np.split(tiles, len(tiles) // column_count)
    return np.vstack([np.hstack(list(row)) for row in rows])


def _draw_histograms(figure: FigureBase, table: pd.DataFrame) -> None:
    axes = add_axes_row(figure, len(HISTOGRAM_LABELS))
    for ax, (column, label) in zip(axes, HISTOGRAM_LABELS.items(), strict=True):
        bin_edges = np.histogram_bin_edges(table[column], HISTOGRAM_BIN_COUNT).tolist()
        for (role, transform), rows in table.groupby(["role", "transform"], sort=False):
            ax.hist(rows[column], bin_edges, histtype="step", label=f"{role}, {transform}")
        ax.set(xlabel=label, ylabel="stimuli")
    axes[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
