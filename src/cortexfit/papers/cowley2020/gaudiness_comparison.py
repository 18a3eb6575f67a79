"""Figure 5's analysis: do gaudy-like natural images train a better model of recorded neurons?"""

from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.config.readouts import ReadoutConfig
from cortexfit.images.transforms import compute_gaudiness
from cortexfit.io.responses.recording import compute_split_half_means
from cortexfit.io.result_tables import write_table
from cortexfit.papers.cowley2020.figure_5 import FULL_TRAINING_SET
from cortexfit.progress import report_progress
from cortexfit.readouts.base import BATCH_SIZE, Standardise
from cortexfit.readouts.paper import PaperReadout
from cortexfit.readouts.ridge import PENALTIES, solve_ridge
from cortexfit.readouts.scores import compute_corrected_r2, compute_r2
from cortexfit.seeds import create_rng
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.array_store import iterate_batches
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.training import ReadoutFitter

# The fractions of a training set that are taken from one end of the ranking by gaudiness.
EXTREME_FRACTIONS = (0.5, 0.75, 1.0)
SCORING_FOLD_COUNT = 4
EXAMPLE_COUNT = 8
# The ridge penalties from which each neuron's is selected, in multiples of the summed variance.
# "fixed" is the paper's.
PENALTY_CANDIDATES = {"fixed": np.array([0.01]), "tuned": PENALTIES}

SessionRows = dict[str, np.ndarray]


def compare_gaudiness(
    *,
    run_number: int,
    session_size: int,
    split: Path,
    features: list[Path],
    scores: Path,
    examples: Path,
    workspace: Workspace,
) -> None:
    """Train the sigmoid readout on more or less gaudy-like images of the train sessions.

    Its frozen embedding is scored on the test sessions. Run 1 also scores a linear map. Each is
    scored with the paper's fixed ridge penalty and with tuned ones, so they compare on equal terms.
    """
    fitter = ReadoutFitter(split, features, workspace)
    test_rows = {
        name: np.flatnonzero(~session.is_gaudy)
        for name, session in fitter.sessions.items()
        if fitter.roles[name] == "test"
    }
    pools = {
        name: rows
        for name, rows in fitter.get_training_indices(test_rows).items()
        if fitter.roles[name] == "train"
    }
    rankings = _rank_by_gaudiness(fitter, pools, examples)
    training_sets = _build_training_sets(pools, rankings, session_size, fitter.seed, run_number)

    tables = []
    config = ReadoutConfig.model_validate("paper_sigmoid")
    progress = report_progress(training_sets.items(), f"run {run_number}", "readout")
    for (condition, fraction), training_rows in progress:
        readout = fitter.fit(config, training_rows, [], "fig5", run_number)
        assert isinstance(readout, PaperReadout)
        for name, rows in test_rows.items():
            kernel = _compute_embedding_kernel(readout, fitter, name, rows)
            for penalty in PENALTY_CANDIDATES:
                table = _score_kernel(kernel, penalty, fitter, name, rows)
                tables.append(table.assign(model="readout", training=condition, share=fraction))
    if run_number == 1:
        for name, rows in test_rows.items():
            kernel = _compute_linear_kernel(fitter.features[name][rows])
            for penalty in PENALTY_CANDIDATES:
                table = _score_kernel(kernel, penalty, fitter, name, rows)
                tables.append(table.assign(model="linear", training=FULL_TRAINING_SET, share=0.0))
    write_table(pd.concat(tables).assign(run=run_number), scores)


def _rank_by_gaudiness(fitter: ReadoutFitter, pools: SessionRows, examples: Path) -> SessionRows:
    """Return each pool from least to most gaudy, and write examples that span the last pool."""
    rankings = {}
    for name, rows in pools.items():
        session = fitter.sessions[name]
        pixels = session.images.get_pixels(session.ids, fitter.sources[name].preprocessing)
        pixels = pixels.select_rows(rows)
        batches = iterate_batches(pixels, BATCH_SIZE)
        gaudiness = np.array([compute_gaudiness(image) for batch in batches for image in batch])
        order = np.argsort(gaudiness)
        rankings[name] = rows[order]
    example_indices = order[np.linspace(0, len(order) - 1, EXAMPLE_COUNT).astype(int)]
    write_arrays(examples, images=pixels[example_indices], gaudiness=gaudiness[example_indices])
    return rankings


def _build_training_sets(
    pools: SessionRows, rankings: SessionRows, session_size: int, seed: int, run_number: int
) -> dict[tuple[str, float], SessionRows]:
    """Return the training rows of each (condition, fraction of extreme images)."""

    def select_rows(name: str, condition: str, fraction: float) -> np.ndarray:
        ranking = rankings[name][::-1] if condition == "most gaudy" else rankings[name]
        size = min(session_size, len(ranking))
        extreme_rows = ranking[: round(fraction * size)]
        random_rows = create_rng(seed, "filler", run_number, name).permutation(pools[name])
        other_rows = random_rows[~np.isin(random_rows, extreme_rows)]
        return np.concatenate([extreme_rows, other_rows])[:size]

    conditions = [("random", 0.0)]
    for condition in ("most gaudy", "least gaudy"):
        conditions += [(condition, fraction) for fraction in EXTREME_FRACTIONS]
    training_sets = {
        (condition, fraction): {name: select_rows(name, condition, fraction) for name in pools}
        for condition, fraction in conditions
    }
    training_sets[FULL_TRAINING_SET, 0.0] = pools
    return training_sets


def _compute_embedding_kernel(
    readout: PaperReadout, fitter: ReadoutFitter, session_name: str, rows: np.ndarray
) -> np.ndarray:
    features = fitter.features[session_name].select_rows(rows)
    embedding = readout.apply_in_batches(features, fitter.device_config, readout.embed)
    values = embedding.double().cpu().numpy()
    centred = np.nan_to_num(values - values.mean(axis=0))
    return centred @ centred.T


def _compute_linear_kernel(features: np.ndarray) -> np.ndarray:
    standardise = Standardise(features.shape[3])
    standardise.calibrate(features)
    vectors = standardise.transform_array(features).reshape(len(features), -1)
    return vectors @ vectors.T


def _score_kernel(
    kernel: np.ndarray,
    penalty: str,
    fitter: ReadoutFitter,
    session_name: str,
    rows: np.ndarray,
) -> pd.DataFrame:
    """Score ridge regression over contiguous folds, with our noise correction and the paper's."""
    session = fitter.sessions[session_name]
    _, groups = np.unique(fitter.groups[session_name][rows], return_inverse=True)
    folds = groups * SCORING_FOLD_COUNT // (groups.max() + 1)
    rng = create_rng(fitter.seed, session_name)
    halves = compute_split_half_means(
        session.trial_responses, session.trial_rows, len(session.ids), rng
    )
    first_half, second_half = (half[rows] for half in halves)
    means = session.means[rows]

    responses = np.hstack([means, first_half])
    predicted = _predict_folds(kernel, responses, folds, PENALTY_CANDIDATES[penalty])
    predicted_means, predicted_first_half = np.hsplit(predicted, 2)
    corrected_r2 = compute_corrected_r2(predicted_means, means, session.noise[rows])
    reliability = np.abs(compute_r2(first_half, second_half))
    reliability = np.where(np.isnan(corrected_r2), np.nan, reliability)
    return pd.DataFrame(
        {
            "session": session_name,
            "neuron": session.neurons,
            "r2": compute_r2(predicted_means, means),
            "r2_corrected": corrected_r2,
            "r2_inflated": np.abs(compute_r2(predicted_first_half, first_half)) / reliability,
            "penalty": penalty,
        }
    )


def _predict_folds(
    kernel: np.ndarray, responses: np.ndarray, folds: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Predict each fold from the others. A missing response counts as its neuron's mean.

    Each fold's baseline, its model's mean prediction over the session, is subtracted. It would bias
    the pooled correlation downwards; see `evaluate_predictions`.
    """
    neuron_means = np.nan_to_num(compute_nan_mean(responses, 0))
    filled_responses = np.where(np.isnan(responses), neuron_means, responses)
    predicted = np.empty_like(responses)
    for fold in np.unique(folds):
        is_test = folds == fold
        training_kernel = kernel[np.ix_(~is_test, ~is_test)]
        dual_weights, _ = solve_ridge(training_kernel, filled_responses[~is_test], penalties)
        session_predictions = kernel[:, ~is_test] @ dual_weights
        predicted[is_test] = session_predictions[is_test] - session_predictions.mean(axis=0)
    return predicted
