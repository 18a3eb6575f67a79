"""A direct test of the paper's thesis, on sessions that presented gaudy images to real neurons.

The score table has one row per fit, session, readout and `share`, the fraction of gaudy images.
"""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from cortexfit.papers.claims import GAUDY_PAPER, Claim, FigureTables
from cortexfit.papers.cowley2020.inputs import FIT_TEXT
from cortexfit.plotting.style import add_shared_legend, assign_readout_colours, create_axes_grid
from cortexfit.statistics import Estimate


def draw_figure(scores: pd.DataFrame) -> Figure:
    """Draw held-out r2 against the percentage of gaudy images, with one axes per session."""
    sessions = scores.groupby(["fit", "session"], sort=False)
    figure, axes = create_axes_grid(sessions.ngroups, legend_row_count=1)
    colours = assign_readout_colours(scores.readout)
    for ax, ((_, session), session_scores) in zip(axes, sessions, strict=True):
        for readout, rows in session_scores.groupby("readout", sort=False):
            colour = colours[readout]
            percentages = 100 * rows.share
            ax.plot(percentages, rows.r2, "o-", color=colour, ms=3, label=readout)
            ax.fill_between(percentages, rows.r2_low, rows.r2_high, color=colour, alpha=0.12, lw=0)
        image_count = session_scores.images.iloc[0]
        ax.set(title=f"{session}, {image_count} training images", xticks=[0, 50, 100])
        ax.set(xlabel="% of training images that are gaudy", ylabel="r² on held-out normal images")
    add_shared_legend(figure, column_count=2 * min(sessions.ngroups, 2))
    return figure


def judge_claims(tables: FigureTables) -> Iterator[Claim]:
    """Judge the gain of an even mix over normal images, for each session and readout."""
    claim = Claim(
        "Thesis: a mix with true gaudy images trains models of real neurons better",
        GAUDY_PAPER,
        measure="half gaudy minus normal r2; interval over held-out images",
    )
    scores = tables.read("true_gaudy", FIT_TEXT)
    if scores is None:
        yield claim
        return
    for row in scores[scores.share == 0.5].itertuples():
        condition = f"{row.fit}, session {row.session}; {row.readout}; {row.images} images"
        yield claim.judge_positive(Estimate(row.gain, row.gain_low, row.gain_high), condition)
