"""Summaries of learning curves, with confidence intervals over paired runs."""

import numpy as np
import pandas as pd

from cortexfit.statistics import Estimate, compute_mean_interval

BASELINE_STRATEGY = "normal"
# The number of points between two scored sessions at which curves are compared.
STEPS_PER_SEGMENT = 8


def pivot_by_run(curves: pd.DataFrame, strategy: str) -> pd.DataFrame:
    """Return the r2 of `strategy` as an (n_runs, n_sessions) table, from one readout's `curves`."""
    strategy_curves = curves[curves.strategy == strategy]
    return strategy_curves.pivot(index="run", columns="session", values="r2")


def compute_gain(
    curves: pd.DataFrame, strategy: str, baseline: str = BASELINE_STRATEGY
) -> pd.Series:
    """Return each run's r2 of `strategy` minus that of `baseline`, averaged over sessions."""
    differences = pivot_by_run(curves, strategy) - pivot_by_run(curves, baseline)
    return differences.mean(axis=1)


def compute_sessions_to_match(scores: pd.DataFrame, target_scores: pd.Series) -> Estimate:
    """Estimate the session at which `scores` first reach `target_scores`.

    Curves are interpolated linearly between scored sessions, from a score of 0 at session 0.

    Parameters
    ----------
    scores : DataFrame of shape (n_runs, n_sessions)
        Its columns are session numbers.
    target_scores : Series of shape (n_runs,)

    Returns
    -------
    Estimate
        Infinite if the target is never reached. The interval starts where the paired deficit stops
        being significant, and ends where the paired advantage becomes significant.
    """
    sessions = np.array([0, *scores.columns], float)
    scores_from_zero = np.column_stack([np.zeros(len(scores)), scores])
    differences = scores_from_zero - target_scores.to_numpy()[:, None]
    # Interpolating the bounds instead of each run's curve would overstate the variance.
    indices = np.linspace(0, len(sessions) - 1, STEPS_PER_SEGMENT * (len(sessions) - 1) + 1)
    sessions, *curves = (
        np.interp(indices, np.arange(len(row)), row) for row in (sessions, *differences)
    )
    session_estimates = [compute_mean_interval(column) for column in np.transpose(curves)]
    means, lower_bounds, upper_bounds = np.array(session_estimates).T
    return Estimate(
        value=_find_first_crossing(sessions, means),
        low=_find_first_crossing(sessions, upper_bounds),
        high=_find_first_crossing(sessions, lower_bounds),
    )


def compute_relative_trials(scores: pd.DataFrame, baseline_scores: pd.DataFrame) -> Estimate:
    """Estimate the trials that a strategy needs to match the baseline, relative to the baseline's.

    In each run, both curves are interpolated on a log scale of sessions to where they first reach
    the lower of their final scores.

    Parameters
    ----------
    scores, baseline_scores : DataFrames of shape (n_runs, n_sessions)
        Their columns are session numbers.

    Returns
    -------
    Estimate
        The geometric mean ratio over runs; below 1 if the strategy needs fewer trials.
    """
    log_sessions = np.log(np.array(scores.columns, float))
    log_ratios = []
    for curve, baseline_curve in zip(scores.to_numpy(), baseline_scores.to_numpy(), strict=True):
        target_score = min(curve[-1], baseline_curve[-1])
        log_session = _find_log_session(log_sessions, curve, target_score)
        baseline_log_session = _find_log_session(log_sessions, baseline_curve, target_score)
        log_ratios.append(log_session - baseline_log_session)
    return Estimate(*np.exp(compute_mean_interval(log_ratios)))


def summarise_curves(curves: pd.DataFrame) -> pd.DataFrame:
    """Summarise each readout and strategy, and compare it with the baseline if present.

    Parameters
    ----------
    curves : DataFrame
        With the columns `readout`, `strategy`, `run`, `session`, `r2` and `learning_rate`.

    Returns
    -------
    DataFrame
        One row per readout and strategy: `final_r2` and, given a baseline, `final_gain`,
        `mean_gain` and `sessions_to_match`, each with its interval.
    """
    rows = []
    for (readout, strategy), group in curves.groupby(["readout", "strategy"], sort=False):
        row = {
            "readout": readout,
            "strategy": strategy,
            "learning_rate": group.learning_rate.iloc[0],
        }
        readout_curves = curves[curves.readout == readout]
        for name, estimate in _summarise_strategy(readout_curves, strategy).items():
            row |= estimate.to_columns(name)
        rows.append(row)
    return pd.DataFrame(rows)


def _summarise_strategy(curves: pd.DataFrame, strategy: str) -> dict[str, Estimate]:
    """Return the estimates for `strategy` by column name, from one readout's `curves`."""
    scores = pivot_by_run(curves, strategy)
    final_scores = scores.iloc[:, -1]
    estimates = {"final_r2": compute_mean_interval(final_scores)}
    if (curves.strategy == BASELINE_STRATEGY).any():
        baseline_final_scores = pivot_by_run(curves, BASELINE_STRATEGY).iloc[:, -1]
        estimates["final_gain"] = compute_mean_interval(final_scores - baseline_final_scores)
        estimates["mean_gain"] = compute_mean_interval(compute_gain(curves, strategy))
        estimates["sessions_to_match"] = compute_sessions_to_match(scores, baseline_final_scores)
    return estimates


def _find_log_session(log_sessions: np.ndarray, curve: np.ndarray, target_score: float) -> float:
    """Return the log session at which `curve` first reaches `target_score`."""
    if curve[0] > target_score:
        # Before the first session, the score is assumed proportional to the trial count.
        return log_sessions[0] + np.log(max(target_score, 1e-6) / max(curve[0], 1e-6))
    return _find_first_crossing(log_sessions, curve - target_score)


def _find_first_crossing(x: np.ndarray, y: np.ndarray) -> float:
    """Interpolate the first `x` with `y` >= 0: infinite if there is none, NaN if `y` has NaN."""
    if np.isnan(y).any():
        return np.nan
    non_negative_indices = np.flatnonzero(y >= 0)
    if len(non_negative_indices) == 0:
        return np.inf
    index = non_negative_indices[0]
    if index == 0:
        return x[0]
    segment = slice(index - 1, index + 1)
    return float(np.interp(0, y[segment], x[segment]))
