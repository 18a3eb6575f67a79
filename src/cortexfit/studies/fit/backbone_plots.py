"""The figure of a fit's candidate layers."""

from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from cortexfit.io.result_tables import read_table
from cortexfit.plotting.style import SERIES_COLOURS, create_axes_grid, save_figure

MAX_PANELS = 24
# The horizontal distance between two input sizes of one layer, where layers are 1 apart.
SERIES_SPACING = 0.08


def draw_backbones(*, table: Path, pdf: Path, png: Path) -> None:
    """Draw held-out r2 against layer from backbones.csv, with one axes per session and region."""
    scores = read_table(table, ("session", "region", "network", "layer"))
    scores["region"] = scores.region.fillna("")
    panels = list(scores.groupby(["session", "region"], sort=False))
    figure, axes = create_axes_grid(min(len(panels), MAX_PANELS), max_columns=3)
    for ax, (key, panel_scores) in zip(axes, panels, strict=False):
        _plot_scores(ax, panel_scores)
        ax.set(title=" ".join(key).strip(), xlabel="layer", ylabel="held-out r²")
    if len(panels) > MAX_PANELS:
        figure.suptitle(f"The first {MAX_PANELS} of {len(panels)} sessions and regions")
    legend_height = 0.16 * len(axes[0].containers)
    figure.set_figheight(figure.get_figheight() + legend_height)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center")
    save_figure(figure, pdf, png)


def _plot_scores(ax: Axes, scores: pd.DataFrame) -> None:
    """Draw one line for each network and input size."""
    layers = _order_layers(scores)
    series = scores.groupby(["network", "image_size"], sort=False)
    for index, (((network, size), rows), colour) in enumerate(zip(series, cycle(SERIES_COLOURS))):
        offset = SERIES_SPACING * (index - (series.ngroups - 1) / 2)
        ax.errorbar(
            [layers.index((network, layer)) + offset for layer in rows.layer],
            rows.r2,
            [(rows.r2 - rows.r2_low).clip(lower=0), (rows.r2_high - rows.r2).clip(lower=0)],
            fmt="o-",
            color=colour,
            ms=3,
            lw=1,
            # A plug-in's name can start with a long directory.
            label=f"{network.rpartition('/')[2]}, {size} pixels",
        )
    ax.set_xticks(range(len(layers)), [layer for _, layer in layers], rotation=45, ha="right")


def _order_layers(scores: pd.DataFrame) -> list[tuple[str, str]]:
    """Return (network, layer) pairs in the config's order, with smaller inputs' layers first."""
    layers = []
    for network, rows in scores.groupby("network", sort=False):
        ordered_rows = rows.sort_values("image_size", kind="stable")
        layers += [(network, layer) for layer in ordered_rows.layer.unique()]
    return layers
