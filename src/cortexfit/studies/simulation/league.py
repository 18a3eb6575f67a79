"""The league table: the trials that each strategy needs to match random normal images."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from cortexfit.io.result_tables import write_table
from cortexfit.plotting.style import BLUE, GREEN, RED, create_axes_grid, save_figure
from cortexfit.readouts.learning_curves import (
    BASELINE_STRATEGY,
    compute_relative_trials,
    pivot_by_run,
)
from cortexfit.statistics import compute_mean_interval
from cortexfit.studies.simulation.plots import read_curves

CONDITION_COLUMNS = ["simulation", "neurons", "noise", "schedule", "readout"]


def draw_league(*, curves: list[Path], pdf: Path, png: Path, table: Path) -> None:
    """Write the league table, and draw it with one axes per simulation and readout.

    Parameters
    ----------
    curves
        The curves.csv of each simulation. Each must include the baseline strategy.
    pdf, png, table
        The output paths.
    """
    league = compute_league_table(read_curves(curves))
    write_table(league, table)

    conditions = league[league.strategy != BASELINE_STRATEGY].groupby(CONDITION_COLUMNS, sort=False)
    figure, axes = create_axes_grid(conditions.ngroups, max_columns=3)
    for ax, ((_, neurons, noise, schedule, readout), rows) in zip(axes, conditions, strict=True):
        _plot_relative_trials(ax, rows)
        ax.set_title(f"{neurons}\n{readout}, {schedule}\nnoise: {noise}", fontsize=7)
    save_figure(figure, pdf, png)


def compute_league_table(curves: pd.DataFrame) -> pd.DataFrame:
    """Compare each strategy with the baseline of its condition, paired by run.

    Returns
    -------
    pd.DataFrame
        One row per condition and strategy: the final `r2`, its `gain` over the baseline, and the
        ratio of `trials` needed to match the baseline. The last two have 95% intervals.
    """
    rows = []
    for condition, condition_curves in curves.groupby(CONDITION_COLUMNS, sort=False):
        labels = dict(zip(CONDITION_COLUMNS, condition, strict=True))
        baseline_scores = pivot_by_run(condition_curves, BASELINE_STRATEGY)
        for strategy in condition_curves.strategy.unique():
            scores = pivot_by_run(condition_curves, strategy)
            final_scores = scores.iloc[:, -1]
            gain = compute_mean_interval(final_scores - baseline_scores.iloc[:, -1])
            trials = compute_relative_trials(scores, baseline_scores)
            summary = {"strategy": strategy, "runs": len(scores), "r2": final_scores.mean()}
            rows.append(labels | summary | gain.to_columns("gain") | trials.to_columns("trials"))
    return pd.DataFrame(rows)


def _plot_relative_trials(ax: Axes, rows: pd.DataFrame) -> None:
    """Plot each strategy's interval: green if it is below 1, red if above, and otherwise blue."""
    needs_fewer_trials = rows.trials_high < 1
    needs_more_trials = rows.trials_low > 1
    colours = np.select([needs_fewer_trials, needs_more_trials], [GREEN, RED], BLUE).tolist()
    ax.axvline(1, color="grey", lw=0.5)
    ax.hlines(rows.strategy, rows.trials_low, rows.trials_high, colors=colours)
    ax.scatter(rows.trials, rows.strategy, s=10, c=colours)
    ax.set(xscale="log", xlim=(0.4, 4), xlabel="trials needed, relative to random")
    ax.set_xticks([0.5, 1, 2, 4], ["0.5", "1", "2", "4"])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_ylim(len(rows) - 0.5, -0.5)
