"""The colours, sizes and layout that all figures use, and the export of a figure."""

from collections.abc import Iterable
from itertools import cycle
from math import ceil
from pathlib import Path

import matplotlib as mpl
import matplotlib.backends.backend_pdf  # Imported here once, for all of the fork server's jobs.
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase, SubFigure
from matplotlib.transforms import ScaledTranslation

from cortexfit.storage.atomic import write_atomically

# The Okabe-Ito palette, whose colours are distinguishable with colour blindness.
BLACK = "#222222"
ORANGE = "#E69F00"
BLUE = "#0072B2"
GREEN = "#009E73"
RED = "#D55E00"
SERIES_COLOURS = (BLUE, GREEN, "#CC79A7", RED, "#56B4E9", "#8C6D31", "#999999")
# Normal and gaudy images have the same colour in every figure.
IMAGE_TYPE_COLOURS = {"normal": BLACK, "gaudy": ORANGE}
# So has each built-in readout.
READOUT_COLOURS = {
    "factorised": BLUE,
    "ridge": GREEN,
    "paper_relu": RED,
    "paper_sigmoid": "#CC79A7",
    "paper_linear": "#56B4E9",
    "paper_ensemble": "#8C6D31",
}

PANEL_WIDTH_INCHES = 3.0
PANEL_HEIGHT_INCHES = 2.5
LEGEND_OFFSET_INCHES = 0.38
# As a fraction of the panel height.
LEGEND_ROW_HEIGHT = 0.065
# Half the width of an example image, where 1 is the distance between two centres.
HALF_IMAGE = 0.47
PNG_DPI = 150
# Without a creation date, equal figures give equal PDF files.
PDF_METADATA = {"CreationDate": None}

mpl.rcParams.update(
    {
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.formatter.useoffset": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 7,
        "legend.title_fontsize": 7,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # user-defined names can contain dollar signs
    }
)


def assign_readout_colours(names: Iterable[str]) -> dict[str, str]:
    """Give each of a fit's readouts a colour, which does not depend on their order."""
    unique_names = sorted(set(names))
    colours = {name: READOUT_COLOURS[name] for name in unique_names if name in READOUT_COLOURS}
    other_names = [name for name in unique_names if name not in colours]
    free_colours = [each for each in (BLACK, *SERIES_COLOURS) if each not in colours.values()]
    return colours | dict(zip(other_names, cycle(free_colours)))


def add_legend_below(ax: Axes, title: str | None = None, column_count: int = 1) -> None:
    """Put the legend under the label of the x axis, where it cannot cover the data."""
    offset = ScaledTranslation(0, -LEGEND_OFFSET_INCHES, ax.figure.dpi_scale_trans)
    ax.legend(
        title=title,
        ncols=column_count,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + offset,
    )


def add_shared_legend(figure: FigureBase, column_count: int = 3) -> None:
    """Put one legend below `figure`, with the distinct labels of its axes that have no legend."""
    handle_by_label: dict[str, Artist] = {}
    for ax in figure.findobj(Axes):
        if ax.get_legend() is None:
            handles, labels = ax.get_legend_handles_labels()
            handle_by_label.update(zip(labels, handles, strict=True))
    if handle_by_label:
        handles = list(handle_by_label.values())
        figure.legend(handles, handle_by_label, loc="outside lower center", ncols=column_count)


def create_figure(width: float = 1, height: float = 1) -> Figure:
    """Create an empty figure. `width` and `height` are multiples of the standard panel size."""
    size = (PANEL_WIDTH_INCHES * width, PANEL_HEIGHT_INCHES * height)
    return Figure(figsize=size, layout="constrained")


def create_message_figure(message: str) -> Figure:
    """Create a figure that says why there is nothing to draw."""
    figure = create_figure(1.6, 0.3)
    figure.text(0.5, 0.5, message, ha="center", va="center")
    return figure


def create_axes_grid(
    axes_count: int, max_columns: int = 4, legend_row_count: int = 0
) -> tuple[Figure, list[Axes]]:
    """Create a figure with `axes_count` axes of the standard panel size, in row-major order.

    Each has room below it for a legend of `legend_row_count` rows.
    """
    column_count = min(axes_count, max_columns)
    row_count = ceil(axes_count / column_count)
    figure = create_figure(column_count, row_count * (1 + LEGEND_ROW_HEIGHT * legend_row_count))
    axes = [figure.add_subplot(row_count, column_count, index + 1) for index in range(axes_count)]
    return figure, axes


def add_axes_row(figure: FigureBase, axes_count: int) -> list[Axes]:
    """Divide `figure` into one row of `axes_count` axes."""
    return list(figure.subplots(1, axes_count, squeeze=False)[0])


def add_subfigure_column(figure: FigureBase, heights: list[float]) -> list[SubFigure]:
    """Divide `figure` into one column of subfigures with these relative `heights`."""
    return list(figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0])


def add_subfigure_row(figure: FigureBase, widths: list[float]) -> list[SubFigure]:
    """Divide `figure` into one row of subfigures with these relative `widths`."""
    return list(figure.subfigures(1, len(widths), squeeze=False, width_ratios=widths)[0])


def add_heading(figure: FigureBase, text: str) -> None:
    """Add a bold title at the top left."""
    figure.suptitle(text, x=0.01, ha="left", fontweight="bold", fontsize=9)


def add_footnote(figure: FigureBase, text: str) -> None:
    """Add small text below the axes."""
    figure.supxlabel(text, fontsize=6)


def draw_image_rows(figure: FigureBase, image_rows: dict[str, np.ndarray]) -> None:
    """Draw a row for each item of `image_rows`: label -> (n_images, height, width, 3)."""
    column_count = max(len(images) for images in image_rows.values())
    # One set of axes holds all images, because each set takes 40 ms to lay out.
    ax = figure.add_subplot(frame_on=False)
    for row, images in enumerate(image_rows.values()):
        for column, image in enumerate(images):
            extent = (column - HALF_IMAGE, column + HALF_IMAGE, row + HALF_IMAGE, row - HALF_IMAGE)
            ax.imshow(image, extent=extent, interpolation="nearest")
    ax.set(xticks=[], xlim=(-0.5, column_count - 0.5), ylim=(len(image_rows) - 0.5, -0.5))
    ax.set_yticks(range(len(image_rows)), list(image_rows))
    ax.tick_params(length=0)


def save_figure(figure: Figure, pdf: Path, png: Path) -> None:
    """Write `figure` atomically to the paths `pdf` and `png`."""
    with write_atomically(png) as temporary_path:
        figure.savefig(temporary_path, format="png", dpi=PNG_DPI)
    figure.set_layout_engine("none")  # reuse the layout that was solved for the PNG
    with write_atomically(pdf) as temporary_path:
        figure.savefig(temporary_path, format="pdf", metadata=PDF_METADATA)
