"""The held-out score of each candidate layer of a fit, by itself."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cortexfit.config.networks import FeatureConfig, NetworkConfig
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.io.result_tables import write_table
from cortexfit.progress import report_progress
from cortexfit.readouts.base import BATCH_SIZE
from cortexfit.readouts.estimators import create_regressor
from cortexfit.readouts.evaluation import evaluate_predictions
from cortexfit.readouts.layer_selection import select_layers
from cortexfit.seeds import derive_seed
from cortexfit.storage.array_store import ArrayLike, iterate_batches
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.splits import Recordings
from cortexfit.studies.fit.training import ReadoutFitter, compute_session_offsets

# Without refinement, a candidate's score is independent of other sessions' neurons.
CANDIDATE_READOUT = ReadoutConfig.model_validate(
    {"type": "factorised", "options": {"refine": False}}
)


def predict_from_candidates(
    *, fold: int, split: Path, features: list[Path], predictions: Path, workspace: Workspace
) -> None:
    """Predict one fold from each candidate layer alone, and weight the layers on the others."""
    fitter = ReadoutFitter(split, features, workspace)
    test_rows = fitter.get_test_indices(fold)
    training_rows = fitter.get_training_indices(test_rows)
    offsets = compute_session_offsets(fitter, CANDIDATE_READOUT, training_rows)
    trials = fitter.build_trials(training_rows, fitter.scored_names, offsets)
    weights = select_layers(trials, fitter.layer_channels, fitter.fixed_layer_weights)
    arrays = {"fold": np.array(fold), "weights": weights}

    is_target_image = np.isfinite(trials.responses[:, trials.target_mask]).any(axis=1)
    trials = trials.select_images(np.flatnonzero(is_target_image))
    ends = np.cumsum(fitter.layer_channels)
    for candidate, end in enumerate(report_progress(ends.tolist(), f"fold {fold}", "layer")):
        channels = slice(end - fitter.layer_channels[candidate], end)
        layer_trials = replace(trials, features=_read_channels(trials.features, channels))
        seed = derive_seed(fitter.seed, "fit", fold)
        regressor = create_regressor(
            CANDIDATE_READOUT, random_state=seed, **fitter.device_parameters
        )
        regressor.fit_trials(layer_trials)
        for index, name in enumerate(fitter.scored_names):
            values = _read_channels(fitter.features[name], channels)
            predicted = regressor.predict(values)[:, fitter.neuron_columns[name]]
            tuning = predicted[test_rows[name]] - predicted.mean(axis=0)
            arrays[f"tuning{candidate}_{index}"] = tuning
    write_arrays(predictions, **arrays)


def _read_channels(features: ArrayLike, channels: slice) -> np.ndarray:
    batches = iterate_batches(features, BATCH_SIZE)
    return np.concatenate([batch[..., channels].copy() for batch in batches])


def score_candidates(
    *,
    backbones: list[FeatureConfig],
    image_size: int,
    split: Path,
    folds: list[Path],
    table: Path,
    workspace: Workspace,
) -> None:
    """Write each candidate's mean weight, and its held-out r2 in each session and region."""
    recordings = Recordings(split, workspace)
    candidates = [
        {
            "network": backbone.select_fields(NetworkConfig).label,
            "layer": layer,
            "image_size": backbone.image_size or image_size,
        }
        for backbone in backbones
        for layer in backbone.layer
    ]
    weights = np.mean([_read_array(file, "weights") for file in folds], axis=0)
    test_rows = [recordings.get_test_indices(int(_read_array(file, "fold"))) for file in folds]
    records = []
    for index, name in enumerate(recordings.scored_names):
        rows = np.concatenate([fold_rows[name] for fold_rows in test_rows])
        observed = recordings.sessions[name].means[rows]
        for candidate, labels in enumerate(candidates):
            key = f"tuning{candidate}_{index}"
            tuning = np.concatenate([_read_array(file, key) for file in folds])
            for region, columns in recordings.sessions[name].region_columns.items():
                _, scores = evaluate_predictions(
                    tuning[:, columns],
                    observed[:, columns],
                    np.full((len(rows), len(columns)), np.nan),
                    groups=recordings.groups[name][rows],
                    is_cross_validated=len(folds) > 1,
                )
                records.append(
                    {"session": name, "region": region, **labels, "weight": weights[candidate]}
                    | {column: scores[column] for column in ("r2", "r2_low", "r2_high")}
                )
    write_table(pd.DataFrame(records), table)


def _read_array(file: Path, key: str) -> np.ndarray:
    with np.load(file) as arrays:
        return arrays[key]
