"""Lettered panels, which are drawn together as one figure or individually."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from cortexfit.io.result_tables import write_table
from cortexfit.plotting.style import (
    LEGEND_ROW_HEIGHT,
    add_axes_row,
    add_footnote,
    add_heading,
    add_shared_legend,
    add_subfigure_column,
    add_subfigure_row,
    create_figure,
    save_figure,
)

# In multiples of the standard panel width.
MAX_ROW_WIDTH = 4
MIN_FIGURE_WIDTH = 1.3


@dataclass(frozen=True)
class Panel:
    """One panel of a figure.

    Attributes
    ----------
    title
        The heading, without the panel's letter.
    table
        The data that the panel shows.
    draw
        Draws the panel into a subfigure.
    width, height
        The size, in multiples of the standard panel size.
    footnote
        Text below the figure. Equal footnotes of several panels appear once.
    """

    title: str
    table: pd.DataFrame
    draw: Callable[[FigureBase], None]
    width: float = 1
    height: float = 1
    footnote: str = ""


def create_facet_panel(
    title: str,
    table: pd.DataFrame,
    columns: list[str],
    plot: Callable[[Axes, pd.DataFrame], None],
    *,
    legend_row_count: int = 1,
    footnote: str = "",
) -> Panel:
    """Create a panel with a row of axes, and a legend of their labels below it.

    Parameters
    ----------
    title, table, footnote
        The attributes of the panel.
    columns
        The rows of `table` that agree in these columns are drawn in the same axes.
    plot
        Draws one group of rows.
    legend_row_count
        The number of legend rows that the panel's height allows for.
    """
    groups = table.groupby(columns, sort=False)

    def draw_groups(figure: FigureBase) -> None:
        for ax, (_, rows) in zip(add_axes_row(figure, groups.ngroups), groups, strict=True):
            plot(ax, rows)
        add_shared_legend(figure)

    height = 1 + LEGEND_ROW_HEIGHT * legend_row_count
    return Panel(title, table, draw_groups, groups.ngroups, height, footnote)


def compose_panels(panels: dict[str, Panel]) -> Figure:
    """Draw `panels` (letter -> panel) in order, in rows of at most `MAX_ROW_WIDTH`."""
    # The narrowest layout with the fewest rows, so that six panels form two rows of three.
    rows = min((_wrap_panels(panels, width) for width in range(1, MAX_ROW_WIDTH + 1)), key=len)
    row_heights = [max(panel.height for panel in row.values()) for row in rows]
    figure_width = max(map(_get_row_width, rows))
    figure = create_figure(max(figure_width, MIN_FIGURE_WIDTH), sum(row_heights) + 0.1)

    for row_figure, row in zip(add_subfigure_column(figure, row_heights), rows, strict=True):
        widths = [panel.width for panel in row.values()]
        if sum(widths) < figure_width:
            widths.append(figure_width - sum(widths))  # an empty subfigure prevents stretching
        subfigures = add_subfigure_row(row_figure, widths)
        for subfigure, (letter, panel) in zip(subfigures, row.items(), strict=False):
            add_heading(subfigure, f"{letter}  {panel.title}".strip())
            panel.draw(subfigure)

    footnotes = dict.fromkeys(panel.footnote for panel in panels.values() if panel.footnote)
    add_footnote(figure, "\n".join(footnotes))
    return figure


def _wrap_panels(panels: dict[str, Panel], max_width: int) -> list[dict[str, Panel]]:
    """Split `panels` into rows. A panel wider than `max_width` is alone in its row."""
    rows: list[dict[str, Panel]] = []
    for letter, panel in panels.items():
        if not rows or _get_row_width(rows[-1]) + panel.width > max_width:
            rows.append({})
        rows[-1][letter] = panel
    return rows


def _get_row_width(row: dict[str, Panel]) -> float:
    return sum(panel.width for panel in row.values())


def save_panels(
    panels: dict[str, Panel],
    figure_table: pd.DataFrame,
    *,
    letter: str = "",
    pdf: Path,
    png: Path,
    table: Path,
) -> None:
    """Write a whole figure, or one of its panels, with the corresponding data.

    Parameters
    ----------
    panels
        Letter -> panel. The only panel of a figure has the letter "".
    figure_table
        The data of the whole figure.
    letter
        The panel to write alone, with its `Panel.table`; "" for the whole figure.
    pdf, png, table
        The output paths.
    """
    if letter:
        figure_table = panels[letter].table
        panels = {letter: panels[letter]}
    write_table(figure_table, table)
    save_figure(compose_panels(panels), pdf, png)
