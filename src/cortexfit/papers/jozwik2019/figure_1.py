"""Figure 1: the factors of each search's grid, as a flow chart."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortexfit.plotting.style import BLUE, ORANGE, create_figure
from cortexfit.studies.search.subject_scores import SearchScores

FACTOR_ORDER = ("scale", "noise", "network", "layer", "pool", "depth_average", "pca")
BOX_Y = 0.82
LEVELS_Y = 0.62


def compute_table(search: SearchScores) -> pd.DataFrame:
    """Return a row for each factor with its levels, and a final row with the cell count."""
    cells = search.cells.dropna(subset="layer")  # user-supplied models are not part of the grid
    rows = []
    for factor in FACTOR_ORDER:
        if factor == "layer":
            layer_count = cells.groupby(["network", "layer"]).ngroups
            rows.append((factor, layer_count, "over all networks"))
        else:
            levels = ", ".join(str(level) for level in cells[factor].unique())
            rows.append((factor, cells[factor].nunique(), levels))
    rows.append(("distinct cells", len(cells), "each scored against " + ", ".join(search.scores)))
    return pd.DataFrame(rows, columns=["factor", "count", "levels"]).assign(search=search.name)


def draw_figure(table: pd.DataFrame) -> Figure:
    """Draw the concatenated results of `compute_table`, with one chart per search."""
    searches = table.groupby("search", sort=False)
    figure = create_figure(4, 0.8 * searches.ngroups)
    axes = figure.subplots(searches.ngroups, squeeze=False)[:, 0]
    for ax, (search, steps) in zip(axes, searches, strict=True):
        ax.set(xlim=(-0.5, len(steps) - 0.5), ylim=(0, 1), title=search)
        ax.axis("off")
        for index, (_, step) in enumerate(steps.iterrows()):
            is_last = index == len(steps) - 1
            _draw_step(ax, step, index, ORANGE if is_last else BLUE)
    return figure


def _draw_step(ax: Axes, step: pd.Series, index: int, colour: str) -> None:
    """Draw a box at x = `index`, its levels below it, and an arrow from the previous box."""
    box_style = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": colour}
    label = f"{step['factor']}\n{step['count']:,}"
    ax.text(index, BOX_Y, label, ha="center", va="center", bbox=box_style)
    levels = textwrap.fill(
        step["levels"], width=26, max_lines=9, placeholder=" ...", break_long_words=False
    )
    ax.text(index, LEVELS_Y, levels, ha="center", va="top", fontsize=6.5)
    if index > 0:
        arrow_start = (index - 0.64, BOX_Y)
        arrow_end = (index - 0.36, BOX_Y)
        ax.annotate("", arrow_end, arrow_start, arrowprops={"arrowstyle": "->"})
