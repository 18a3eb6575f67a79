"""Figure 3: the responses to gaudy images, and the role of high-contrast edges."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from cortexfit.papers.claims import Claim, FigureTables
from cortexfit.papers.cowley2020.comparisons import GAUDY, judge_comparison
from cortexfit.papers.cowley2020.inputs import PanelFactory
from cortexfit.papers.cowley2020.probe_claims import LOG_RATIO, compute_log_ratio, judge_probe
from cortexfit.papers.cowley2020.probe_panels import (
    load_probe_panel,
    plot_histogram,
    plot_scatter,
    plot_spectrum,
)
from cortexfit.papers.cowley2020.sweep_panels import load_sweep_panel

# Responses lie apart if more than this fraction is nearer to its own kind's mean. Any consistent
# shift, however small, would exceed the chance level of 0.5.
MIN_SEPARATION = 0.75

PANELS: dict[str, PanelFactory] = {
    "fig3a": partial(
        load_probe_panel,
        title="Responses",
        plot=partial(plot_scatter, x="pc1", y="pc2", xlabel="PC 1", ylabel="PC 2"),
    ),
    "fig3b": partial(load_probe_panel, title="Variance of responses", plot=plot_spectrum),
    "fig3c": partial(
        load_probe_panel,
        title="Prediction errors",
        plot=partial(plot_histogram, column="error", xlabel="r.m.s. error"),
    ),
    "fig3d": partial(
        load_sweep_panel,
        title="Smoothed gaudy",
        transforms=["gaudy_smoothed"],
        column="level",
        xlabel="s.d. of the blur, pixels",
    ),
    "fig3e": partial(
        load_sweep_panel,
        title="Strongest edges",
        transforms=["gaudy_strong_edges"],
        column="level",
        xlabel="% of pixels converted",
    ),
    "fig3f": partial(
        load_sweep_panel,
        title="Weakest edges",
        transforms=["gaudy_weak_edges"],
        column="level",
        xlabel="% of pixels converted",
    ),
}


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the claims of panels a to f."""
    yield from judge_probe(
        tables,
        panel="fig3a",
        text="Fig 3a: responses to gaudy images lie apart",
        measure="share of images nearer to their own kind's mean, minus "
        f"{MIN_SEPARATION}; over images",
        compute_samples=lambda table: _compute_centroid_accuracy(table) - MIN_SEPARATION,
    )
    yield from judge_probe(
        tables,
        panel="fig3b",
        text="Fig 3b: they vary more along the top 50 components",
        measure=f"{LOG_RATIO} variance; over components",
        compute_samples=partial(compute_log_ratio, column="variance"),
    )
    yield from judge_probe(
        tables,
        panel="fig3c",
        text="Fig 3c: their prediction errors are larger",
        measure=f"{LOG_RATIO} error; over images",
        compute_samples=partial(compute_log_ratio, column="error"),
    )
    yield from judge_comparison(
        tables,
        panel="fig3d",
        text="Fig 3d: blur reduces performance",
        first=GAUDY,
        second="transform == 'gaudy_smoothed' and level >= 2",
        is_sweep=True,
    )
    yield from judge_comparison(
        tables,
        panel="fig3e",
        text="Fig 3e: converting the strongest 10% matches or exceeds all",
        first="transform == 'gaudy_strong_edges' and level == 10",
        second=GAUDY,
        test="non-inferiority",
        is_sweep=True,
    )
    yield from judge_comparison(
        tables,
        panel="fig3f",
        text="Fig 3f: converting the weakest 10% falls short of all",
        first=GAUDY,
        second="transform == 'gaudy_weak_edges' and level == 10",
        is_sweep=True,
    )
    yield from judge_comparison(
        tables,
        panel="fig3f",
        text="Fig 3f: converting the weakest 60-80% exceeds all",
        first="transform == 'gaudy_weak_edges' and 60 <= level <= 80",
        second=GAUDY,
        is_sweep=True,
    )


def _compute_centroid_accuracy(table: pd.DataFrame) -> pd.Series:
    """Classify responses as normal or gaudy by the nearest centroid of the even-numbered images.

    Returns the accuracy for each odd-numbered image, averaged over its two versions.
    """
    components = ["pc1", "pc2"]
    centroids = table[table.number % 2 == 0].groupby("images")[components].mean()
    test_rows = table[table.number % 2 == 1]
    offsets = test_rows[components].to_numpy()[:, np.newaxis] - centroids.to_numpy()
    predicted_types = centroids.index[np.square(offsets).sum(axis=2).argmin(axis=1)]
    is_correct = test_rows.images == predicted_types
    return is_correct.groupby(test_rows.number).mean()
