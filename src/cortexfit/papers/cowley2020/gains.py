"""Claims about a gain: the r2 of one strategy minus that of another, averaged over sessions.

A gain table has the `CONDITION_COLUMNS`, `run` and `gain`.
"""

from collections.abc import Iterator

import pandas as pd

from cortexfit.papers.claims import GAUDY_PAPER, Claim
from cortexfit.papers.cowley2020.inputs import describe_condition
from cortexfit.readouts.learning_curves import compute_gain
from cortexfit.statistics import compute_mean_interval

CONDITION_COLUMNS = [
    "neurons",
    "backbone",
    "images",
    "noise",
    "schedule",
    "variant",
    "protocol",
    "readout",
    "rate",
]
GAIN = "gaudy minus normal r2, averaged over sessions"
GAIN_DIFFERENCE = f"difference in: {GAIN}"
# Scores that differ by less than this are equivalent.
EQUIVALENCE_MARGIN = 0.02


def compute_gains(
    curves: pd.DataFrame | None, strategy: str = "gaudy", baseline: str = "normal"
) -> pd.DataFrame:
    """Return the gain table of the conditions that have both `strategy` and `baseline`.

    The table has no rows if `curves` is None.
    """
    columns = [*CONDITION_COLUMNS, "run", "gain"]
    if curves is None:
        return pd.DataFrame(columns=columns)
    rows = []
    for condition, condition_curves in curves.groupby(CONDITION_COLUMNS, sort=False):
        if not {strategy, baseline} <= set(condition_curves.strategy):
            continue
        # Several simulations of one condition can include the same strategy.
        unique_curves = condition_curves.drop_duplicates(["strategy", "run", "session"])
        gains = compute_gain(unique_curves, strategy, baseline).dropna()
        rows += [(*condition, run, gain) for run, gain in gains.items()]
    return pd.DataFrame(rows, columns=columns)


def subtract_gains(first: pd.DataFrame, second: pd.DataFrame, varied_column: str) -> pd.DataFrame:
    """Return `first` minus `second`, paired by run and by every condition but `varied_column`."""
    key_columns = [column for column in [*CONDITION_COLUMNS, "run"] if column != varied_column]
    pairs = first.merge(second, on=key_columns, suffixes=("", "_second"))
    return pairs.assign(gain=pairs.gain - pairs.gain_second)


def judge_gains(
    text: str, measure: str, gains: pd.DataFrame, margin: float | None = None
) -> Iterator[Claim]:
    """Judge a claim about the mean gain over runs.

    Parameters
    ----------
    text, measure
        The claim, and the description of the gain.
    gains
        A gain table.
    margin
        If given, the claim is that the gain is within `margin` of zero; otherwise, that it is
        positive.

    Yields
    ------
    Claim
        One per condition, or one that is "not run" if `gains` has no rows.
    """
    if margin is not None:
        measure = f"{measure}; margin {margin}"
    claim = Claim(text, GAUDY_PAPER, measure=measure)
    if gains.empty:
        yield claim
    for _, runs in gains.groupby(CONDITION_COLUMNS, sort=False):
        estimate = compute_mean_interval(runs.gain)
        condition = describe_condition(runs)
        if margin is None:
            yield claim.judge_positive(estimate, condition)
        else:
            yield claim.judge_negligible(estimate, margin, condition)
