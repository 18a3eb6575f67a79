"""Figure 2: histograms of the cells' selection scores."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cortexfit.io.result_tables import concatenate_tables
from cortexfit.plotting.style import BLUE, RED, add_shared_legend, create_axes_grid
from cortexfit.studies.search.subject_scores import SearchScores

BIN_COUNT = 60


def compute_table(search: SearchScores) -> pd.DataFrame:
    """Return a row for each histogram bin of each target and dataset."""
    histograms = [
        _compute_histogram(f"{target}\n{search.name}, {dataset}", subject_scores.mean(axis=1))
        for target, dataset_scores in search.labelled_scores.items()
        for dataset, subject_scores in dataset_scores.items()
    ]
    return concatenate_tables(histograms, ["panel", "left", "right", "cells"])


def _compute_histogram(title: str, scores: np.ndarray) -> pd.DataFrame:
    counts, edges = np.histogram(scores[np.isfinite(scores)].astype(float), BIN_COUNT)
    return pd.DataFrame({"panel": title, "left": edges[:-1], "right": edges[1:], "cells": counts})


def draw_figure(table: pd.DataFrame) -> Figure:
    """Draw the concatenated results of `compute_table`, with one axes per histogram."""
    histograms = table.groupby("panel", sort=False)
    figure, axes = create_axes_grid(histograms.ngroups, legend_row_count=1)
    for ax, (title, bins) in zip(axes, histograms, strict=True):
        best_score = bins.right.iloc[-1]
        ax.stairs(bins.cells, [*bins.left, best_score], fill=True, color=BLUE)
        ax.axvline(best_score, color=RED, linewidth=1, label="best cell")
        ax.set(title=title, xlabel="selection score (fraction of ceiling)", ylabel="cells")
    add_shared_legend(figure)
    return figure
