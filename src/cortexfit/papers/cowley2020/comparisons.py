"""Claims that compare the r2 of two subsets of a panel's learning curves.

Subsets are `DataFrame.query` expressions, which appear verbatim in claims.csv.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from cortexfit.papers.claims import GAUDY_PAPER, Claim, FigureTables
from cortexfit.papers.cowley2020.gains import EQUIVALENCE_MARGIN
from cortexfit.papers.cowley2020.inputs import describe_condition, read_simulation_table
from cortexfit.statistics import Estimate, compute_mean_interval

NORMAL = "strategy == 'normal'"
GAUDY = "strategy == 'gaudy'"
ACTIVE_LEARNING = "selector != 'random' and transform == 'normal'"

ComparisonTest = Literal["superiority", "non-inferiority", "equivalence"]
MARGINS: dict[ComparisonTest, float] = {
    "superiority": 0,
    "non-inferiority": 0.005,
    "equivalence": EQUIVALENCE_MARGIN,
}
GROUP_COLUMNS = ["readout", "strategy"]


def judge_comparison(
    tables: FigureTables,
    *,
    panel: str,
    text: str,
    first: str,
    second: str,
    test: ComparisonTest = "superiority",
    is_sweep: bool = False,
) -> list[Claim]:
    """Judge a claim about the r2 of `first` minus that of `second`, paired by run.

    Parameters
    ----------
    tables
        The tables of the drawn panels.
    panel
        The name of the panel, such as "fig4b".
    text
        The claim.
    first, second
        Queries on the panel's table. They can compare `session` with `last`, `half`, `peak` and
        `after_peak`; see `_add_reference_sessions`.
    test
        Whether the difference is claimed to be positive ("superiority"), greater than minus a
        margin ("non-inferiority"), or within a margin of zero ("equivalence").
    is_sweep
        Whether `panel` is a sweep panel, whose table contains the last session only.

    Returns
    -------
    list[Claim]
        One for each simulation, readout and strategy in `second`; or one that is "not run".
    """
    margin = MARGINS[test]
    sessions = "last session" if is_sweep else "mean over the sessions compared"
    measure = f"r2 of ({first}) minus that of ({second}); {sessions}; margin {margin}"
    claim = Claim(text, GAUDY_PAPER, measure=measure)
    table = read_simulation_table(tables, panel)
    if table is None:
        return [claim]

    judged_claims = []
    for _, curves in table.groupby("simulation", sort=False):
        for difference, condition in _compute_differences(curves, first, second):
            if test == "equivalence":
                judged_claims.append(claim.judge_negligible(difference, margin, condition))
            else:
                judged_claims.append(claim.judge_above(difference, -margin, condition))
    return judged_claims or [claim]


def judge_plateau(tables: FigureTables, *, panel: str) -> list[Claim]:
    """Judge the claim that, in a supplementary `panel`, r2 is constant after half the sessions."""
    label = panel.removeprefix("supp")
    return judge_comparison(
        tables,
        panel=panel,
        text=f"Supp {label}: scores have levelled off by half of the sessions",
        first="session == last",
        second="session == half",
        test="equivalence",
    )


def _compute_differences(
    curves: pd.DataFrame, first: str, second: str
) -> Iterator[tuple[Estimate, str]]:
    """Yield the r2 difference and its condition, for each readout and strategy in `second`."""
    curves = _add_reference_sessions(curves)
    first_rows = curves.query(first)
    if first_rows.empty:
        return
    for _, second_rows in curves.query(second).groupby(GROUP_COLUMNS, sort=False):
        labels = second_rows.iloc[0]
        first_scores = _select_matching_rows(first_rows, labels).groupby("run").r2.mean()
        second_scores = second_rows.groupby("run").r2.mean()
        condition = f"against {labels.strategy}; {describe_condition(second_rows)}"
        yield compute_mean_interval(first_scores - second_scores), condition


def _select_matching_rows(rows: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """Filter `rows` by the readout, then the strategy, of `labels`. Skip a filter with no match."""
    for column in GROUP_COLUMNS:
        is_match = rows[column] == labels[column]
        if is_match.any():
            rows = rows[is_match]
    return rows


def _add_reference_sessions(curves: pd.DataFrame) -> pd.DataFrame:
    """Add columns of scored session numbers to the `curves` of one simulation.

    `last` is the last session, and `half` is the session nearest to half of it. `peak` is the early
    session after which the normal strategy gains least, and `after_peak` is the next session.
    With one session there is nothing to compare, and all but `last` are NaN.
    """
    sessions = np.sort(curves.session.unique())
    last_session = sessions[-1]
    if len(sessions) == 1:
        return curves.assign(last=last_session, half=np.nan, peak=np.nan, after_peak=np.nan)
    half_session = sessions[np.abs(sessions - last_session / 2).argmin()]

    normal_scores = curves.query(NORMAL).pivot_table("r2", index="run", columns="session")
    normal_scores = normal_scores.reindex(columns=sessions)
    peak_indices = _find_peak_indices(normal_scores.to_numpy())
    peaks = pd.Series(sessions[peak_indices], normal_scores.index)
    after_peaks = pd.Series(sessions[peak_indices + 1], normal_scores.index)
    return curves.assign(
        last=last_session,
        half=half_session,
        peak=curves.run.map(peaks),
        after_peak=curves.run.map(after_peaks),
    )


def _find_peak_indices(scores: np.ndarray) -> np.ndarray:
    """Return (n_runs,) indices into the first half of the sessions of (n_runs, n_sessions) scores.

    Each run's index is selected on the other runs. Every noisy curve has a smallest increment, so
    selection on the same run would bias the comparison.
    """
    session_count = scores.shape[1]
    early_increments = np.diff(scores, axis=1)[:, : session_count // 2]
    other_run_increments = early_increments.sum(axis=0) - early_increments
    return other_run_increments.argmin(axis=1)
