"""A fit's held-out scores: by neuron, by region, and as differences between readouts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import read_table, write_table
from cortexfit.neurons.response_statistics import (
    compute_drift,
    compute_noise_ceiling,
    compute_reliability,
)
from cortexfit.neurons.significance import compute_p_values
from cortexfit.readouts.evaluation import evaluate_predictions, jackknife_mean_r2
from cortexfit.readouts.jackknife import summarise_jackknife
from cortexfit.statistics import UNDEFINED_ESTIMATE, compute_nan_mean, iterate_column_batches
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.held_out import PooledPrediction, iterate_pooled_predictions
from cortexfit.studies.fit.neuron_table import FIELD_COLUMNS, KEY_COLUMNS
from cortexfit.studies.fit.sessions import RecordedSession
from cortexfit.studies.fit.splits import Recordings

DIFFERENCE_COLUMNS = [
    *("session", "region", "readout", "reference"),
    *("r2_difference", "r2_difference_low", "r2_difference_high"),
]
# A receptive field is reported only if its model predicts the neuron with a lower p-value.
MAX_FIELD_P_VALUE = 0.01


class RegionScores(NamedTuple):
    """One readout's scores on one region of one session.

    Attributes
    ----------
    neuron_table
        Indexed by each neuron's column in the session.
    summary
        The columns of summary.csv that follow its labels.
    replicates
        The jackknife replicates of the mean r2.
    """

    neuron_table: pd.DataFrame
    summary: dict[str, float]
    replicates: np.ndarray


def score_fit(
    *,
    split: Path,
    folds: list[Path],
    fields: Path | None,
    neurons: Path,
    summary: Path,
    differences: Path,
    workspace: Workspace,
) -> None:
    """Pool the predictions of `folds`, and score each readout on each region of each session.

    `fields` is the table of `locate_receptive_fields`, if the fit has a factorised readout.
    """
    recordings = Recordings(split, workspace)
    descriptions: dict[str, pd.DataFrame] = {}
    scores_by_region: dict[tuple[str, str], dict[str, RegionScores]] = defaultdict(dict)
    neuron_tables = []
    summary_rows = []
    for pooled in iterate_pooled_predictions(folds, recordings):
        name = pooled.session
        session = recordings.sessions[name]
        if name not in descriptions:
            descriptions[name] = _describe_neurons(session, pooled.rows)
        labels = {"readout": pooled.readout, "session": name}
        role = recordings.roles[name]
        region_tables = []
        for region, columns in session.region_columns.items():
            scores = _score_region(pooled, session, recordings.groups[name], columns)
            scores_by_region[name, region][pooled.readout] = scores
            region_tables.append(scores.neuron_table)
            ceiling = descriptions[name].noise_ceiling[columns].mean()
            summary_rows.append(
                {**labels, "role": role, **scores.summary, "region": region}
                | {"noise_ceiling": ceiling}
            )
        table = pd.DataFrame(labels | {"neuron": session.neurons}).join(pd.concat(region_tables))
        p_values = table.pop("p")
        neuron_tables.append(table.assign(role=role).join(descriptions[name]).assign(p=p_values))

    write_table(_add_receptive_fields(pd.concat(neuron_tables), fields), neurons)
    write_table(pd.DataFrame(summary_rows), summary)
    difference_rows = list(_iterate_differences(scores_by_region))
    write_table(pd.DataFrame(difference_rows, columns=DIFFERENCE_COLUMNS), differences)


def _describe_neurons(session: RecordedSession, scored_rows: np.ndarray) -> pd.DataFrame:
    """Return the columns of neurons.csv that are the same for every readout."""
    names = ["mean_response", "reliability", "noise_ceiling", "drift"]
    statistics = np.full((len(names), len(session.neurons)), np.nan)
    mean_response, reliability, noise_ceiling, drift = statistics
    for columns in iterate_column_batches(session.trial_responses):
        trials = session.trial_responses[:, columns]
        means = session.means[:, columns]
        noise = session.noise[:, columns]
        mean_response[columns] = compute_nan_mean(means, 0)
        if np.isfinite(noise).any():
            noise_ceiling[columns] = compute_noise_ceiling(means[scored_rows], noise[scored_rows])
            numbers = session.trial_numbers
            reliability[columns] = compute_reliability(trials, session.trial_rows, numbers)
            # An array does not give the order of the trials of two copies of an image.
            drift[columns] = compute_drift(trials, session.trial_files, numbers)
    return pd.DataFrame({"region": session.regions} | dict(zip(names, statistics, strict=True)))


def _score_region(
    pooled: PooledPrediction, session: RecordedSession, groups: np.ndarray, columns: np.ndarray
) -> RegionScores:
    """Score the neurons `columns`. `groups` has the near-duplicate group of each session row."""
    groups = groups[pooled.rows]
    is_cross_validated = len(pooled.baselines) > 1
    predicted = pooled.predicted[:, columns]
    baseline = pooled.baselines[:, columns][pooled.fold_indices]
    block = np.ix_(pooled.rows, columns)
    observed = session.means[block]
    table, mean_scores = evaluate_predictions(
        predicted,
        observed,
        session.noise[block],
        baseline,
        groups=groups,
        is_cross_validated=is_cross_validated,
    )
    with np.errstate(invalid="ignore"):  # an infinite prediction has an infinite baseline
        tuning = np.subtract(predicted, baseline, out=predicted)
    p_values = [
        compute_p_values(tuning[:, batch], observed[:, batch], groups, is_cross_validated)
        for batch in iterate_column_batches(observed)
    ]
    counts = {"neurons": table.r2.count(), "unscored": table.r2.isna().sum(), "images": len(groups)}
    return RegionScores(
        table.assign(p=np.concatenate(p_values)).set_axis(columns),
        counts | mean_scores,
        jackknife_mean_r2(tuning, observed, groups),
    )


def _add_receptive_fields(neuron_table: pd.DataFrame, fields: Path | None) -> pd.DataFrame:
    """Give every readout's row the neuron's field, if the field's own readout predicts it."""
    if fields is None:
        return neuron_table.assign(**dict.fromkeys(FIELD_COLUMNS, np.nan))
    significant_neurons = neuron_table.loc[neuron_table.p < MAX_FIELD_P_VALUE, list(KEY_COLUMNS)]
    field_table = read_table(fields, KEY_COLUMNS).dropna().merge(significant_neurons)
    return neuron_table.merge(field_table.drop(columns="readout"), how="left")


def _iterate_differences(
    scores_by_region: Mapping[tuple[str, str], Mapping[str, RegionScores]],
) -> Iterator[tuple[object, ...]]:
    """Yield the rows of differences.csv. Means over different neurons are not compared."""
    for labels, scores in scores_by_region.items():
        for reference, readout in combinations(scores, 2):
            reference_scores = scores[reference]
            readout_scores = scores[readout]
            difference = UNDEFINED_ESTIMATE
            is_unscored = reference_scores.neuron_table.r2.isna()
            if is_unscored.equals(readout_scores.neuron_table.r2.isna()):
                difference = summarise_jackknife(
                    readout_scores.replicates - reference_scores.replicates
                )
            yield (*labels, readout, reference, *difference)
