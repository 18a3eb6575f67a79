"""Claims that a quantity derived from a probe table has a positive mean."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from cortexfit.papers.claims import GAUDY_PAPER, Claim, FigureTables
from cortexfit.papers.cowley2020.inputs import read_simulation_table
from cortexfit.statistics import compute_mean_interval

LOG_RATIO = "log of gaudy over normal"


def judge_probe(
    tables: FigureTables,
    *,
    panel: str,
    text: str,
    measure: str,
    compute_samples: Callable[[pd.DataFrame], pd.Series],
) -> Iterator[Claim]:
    """Judge, for each simulation of `panel`, the claim that the samples have a positive mean.

    Parameters
    ----------
    tables
        The tables of the drawn panels.
    panel
        The name of the panel, such as "fig3a".
    text, measure
        The claim, and the description of its samples.
    compute_samples
        Maps the probe table of one simulation to independent samples. NaN samples are ignored.

    Yields
    ------
    Claim
        One per simulation, or one that is "not run" if `panel` was not drawn.
    """
    claim = Claim(text, GAUDY_PAPER, measure=measure)
    table = read_simulation_table(tables, panel)
    if table is None:
        yield claim
        return
    for condition, rows in table.groupby("condition", sort=False):
        samples = compute_samples(rows).dropna()
        yield claim.judge_positive(compute_mean_interval(samples), condition)


def compute_log_ratio(table: pd.DataFrame, column: str) -> pd.Series:
    """Return log(gaudy / normal) of `column`, for each image or component of a probe table."""
    values = table.pivot(index="number", columns="images", values=column)
    return np.log(values.gaudy / values.normal)
