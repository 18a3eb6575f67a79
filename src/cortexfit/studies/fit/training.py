"""Fitting a readout to recorded sessions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from cortexfit.config.readouts import ReadoutConfig
from cortexfit.device import DeviceConfig
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.readouts.base import Readout, sample_indices
from cortexfit.readouts.estimators import BaseRegressor, create_regressor
from cortexfit.readouts.factorised import Factorised
from cortexfit.readouts.serialization import save_model
from cortexfit.readouts.trials import Trials
from cortexfit.seeds import derive_seed, shuffle_by_name
from cortexfit.statistics import compute_nan_mean
from cortexfit.storage.array_store import concatenate_arrays
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.provenance import Fingerprint, create_fingerprint
from cortexfit.studies.fit.splits import Recordings

MIN_TRAINING_IMAGES = 2
# All folds use the same sample, so its error is nearly the same offset in each.
MAX_BASELINE_IMAGES = 150


def compute_session_offsets(
    recordings: Recordings, config: ReadoutConfig, row_indices: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Estimate each neuron's baseline in each session, relative to its other sessions.

    Parameters
    ----------
    recordings : Recordings
    config : ReadoutConfig
    row_indices : mapping
        The training rows, by session name.

    Returns
    -------
    dict of str to (n_session_neurons,) array
        The mean training response minus the mean of that over sessions. It is 0 for a neuron
        that only one session recorded.
    """
    means = np.full((len(row_indices), len(recordings.neurons)), np.nan)
    for index, (name, rows) in enumerate(row_indices.items()):
        session_means = recordings.sessions[name].means[rows]
        means[index, recordings.neuron_columns[name]] = compute_nan_mean(session_means, 0)
    reference = compute_nan_mean(means, 0)
    if config.options.get("loss") == "poisson":
        reference = np.fmax.reduce(means)  # so that no response becomes negative
    offsets = np.nan_to_num(means - reference)
    return {
        name: offsets[index, recordings.neuron_columns[name]]
        for index, name in enumerate(row_indices)
    }


class ReadoutFitter(Recordings):
    """The sessions of a fit with their features.

    `features` holds a manifest for each session, and `prior` is the file that `read_prior` wrote.
    """

    def __init__(
        self, split: Path, features: Sequence[Path], workspace: Workspace, prior: Path | None = None
    ) -> None:
        super().__init__(split, workspace)
        self.device_config = DeviceConfig.choose(workspace.device, workspace.precision)
        self.device_parameters = asdict(self.device_config)
        self.sources = {
            name: FeatureSource.from_manifest(manifest, workspace)
            for name, manifest in zip(self.sessions, features, strict=True)
        }
        self.features = {
            name: self.sources[name].get_values(Stimuli(session.ids))
            for name, session in self.sessions.items()
        }
        self.source = next(iter(self.sources.values()))
        content = workspace.read_manifest(features[0])
        self.layer_channels: list[int] = content["layer_channels"]
        self.channel_offsets = np.repeat(content["layer_offsets"], self.layer_channels, axis=0)
        weights = content["layer_weights"]
        self.fixed_layer_weights = None if weights is None else np.array(weights, float)
        self._prior_weights = None
        self.prior_fingerprints: list[Fingerprint] = []
        if prior:
            with np.load(prior) as arrays:
                self._prior_weights = arrays["weights"]
                self.prior_fingerprints = json.loads(arrays["fingerprints"].item())

    def build_trials(
        self,
        row_indices: Mapping[str, np.ndarray],
        target_sessions: Sequence[str],
        offsets: Mapping[str, np.ndarray],
    ) -> Trials:
        """Build the training data from `row_indices` (session name -> image rows).

        Each session's `offsets` are subtracted, and images with equal pixel ids are merged by a
        repeat-weighted mean. The responses have shape (n_images, n_neurons), and are NaN where a
        neuron was not recorded. Only the neurons of `target_sessions` need predictions.
        """
        ids = [self.sessions[name].ids[row] for name, rows in row_indices.items() for row in rows]
        merged_row_by_id = {image_id: row for row, image_id in enumerate(dict.fromkeys(ids))}
        sums = np.zeros((len(merged_row_by_id), len(self.neurons)), np.float32)
        repeats = np.zeros_like(sums)
        for name, rows in row_indices.items():
            session = self.sessions[name]
            merged_rows = np.array([merged_row_by_id[session.ids[row]] for row in rows], int)
            block = np.ix_(merged_rows, self.neuron_columns[name])
            sums[block] += np.nan_to_num((session.means - offsets[name]) * session.repeats)[rows]
            repeats[block] += session.repeats[rows]
            session.release_responses()
        means = sums / np.where(repeats > 0, repeats, np.nan)

        _, first_rows = np.unique(
            [merged_row_by_id[image_id] for image_id in ids], return_index=True
        )
        features = concatenate_arrays(
            [self.features[name].select_rows(rows) for name, rows in row_indices.items()]
        )
        groups = np.concatenate([self.groups[name][rows] for name, rows in row_indices.items()])
        target_mask = np.zeros(len(self.neurons), bool)
        for name in target_sessions:
            target_mask[self.neuron_columns[name]] = True
        return Trials(
            features.select_rows(first_rows), means, repeats, groups[first_rows], target_mask
        )

    def fit_regressor(
        self,
        config: ReadoutConfig,
        row_indices: Mapping[str, np.ndarray],
        target_sessions: Sequence[str],
        *seed_names: object,
    ) -> BaseRegressor:
        """Fit a new estimator on `row_indices`. It predicts responses without session offsets."""
        offsets = compute_session_offsets(self, config, row_indices)
        trials = self.build_trials(row_indices, target_sessions, offsets)
        regressor = create_regressor(
            config,
            layer_channels=None if self.fixed_layer_weights is None else self.layer_channels,
            layer_weights=self.fixed_layer_weights,
            random_state=derive_seed(self.seed, "fit", *seed_names),
            **self.device_parameters,
        )
        return regressor.fit_trials(replace(trials, prior_weights=self._prior_weights))

    def fit(
        self,
        config: ReadoutConfig,
        row_indices: Mapping[str, np.ndarray],
        target_sessions: Sequence[str],
        *seed_names: object,
    ) -> Readout:
        """Return the readout that `fit_regressor` fits."""
        return self.fit_regressor(config, row_indices, target_sessions, *seed_names).readout_

    def get_baseline_indices(self, session_name: str) -> np.ndarray:
        """Return the rows whose mean prediction is the baseline of each fold's model."""
        return sample_indices(len(self.folds[session_name]), MAX_BASELINE_IMAGES)

    def predict(self, readout: Readout, session_name: str, rows: np.ndarray) -> np.ndarray:
        """Return (len(rows), n_session_neurons) predictions."""
        columns = self.neuron_columns[session_name]
        if not len(rows):
            return np.empty((0, len(columns)))
        features = self.features[session_name].select_rows(rows)
        return readout.predict(features, self.device_config)[:, columns]


def predict_held_out(
    *,
    readout: ReadoutConfig,
    fold: int,
    training_fraction: float,
    split: Path,
    features: list[Path],
    prior: Path | None,
    predictions: Path,
    workspace: Workspace,
) -> None:
    """Predict one fold of every scored session.

    The readout is fitted on `training_fraction` of the scored sessions' other images, and on all
    the images of the train sessions.
    """
    fitter = ReadoutFitter(split, features, workspace, prior)
    test_rows = fitter.get_test_indices(fold)
    training_rows = fitter.get_training_indices(test_rows)
    for name in fitter.scored_names:
        training_rows[name] = _subsample_rows(fitter, name, training_rows[name], training_fraction)
    offsets = compute_session_offsets(fitter, readout, training_rows)
    model = fitter.fit(readout, training_rows, fitter.scored_names, fold)

    arrays = {}
    for index, name in enumerate(fitter.scored_names):
        baseline_rows = fitter.get_baseline_indices(name)
        rows = np.union1d(test_rows[name], baseline_rows)
        predicted = fitter.predict(model, name, rows) + offsets[name]
        predicted = predicted.astype(np.float32)
        arrays[f"predicted{index}"] = predicted[np.isin(rows, test_rows[name])]
        arrays[f"baseline{index}"] = predicted[np.isin(rows, baseline_rows)].mean(axis=0)
    training_counts = [len(training_rows[name]) for name in fitter.scored_names]
    write_arrays(
        predictions, readout=readout.name, fold=fold, training_counts=training_counts, **arrays
    )


def _subsample_rows(
    recordings: Recordings, session_name: str, rows: np.ndarray, fraction: float
) -> np.ndarray:
    """Keep the first rows under the scheme "halves", and otherwise a random subset."""
    ids = [recordings.sessions[session_name].ids[row] for row in rows]
    ordered_ids = ids
    if recordings.scheme != "halves":
        ordered_ids = shuffle_by_name(ids, recordings.seed, "share")
    count = max(MIN_TRAINING_IMAGES, round(fraction * len(ids)))
    return rows[np.isin(ids, ordered_ids[:count])]


def fit_model(
    *,
    readout: ReadoutConfig,
    split: Path,
    features: list[Path],
    prior: Path | None,
    model: Path,
    workspace: Workspace,
) -> None:
    """Fit on every image outside the fixed test set, and save into the directory of `model`."""
    fitter = ReadoutFitter(split, features, workspace, prior)
    training_rows = fitter.get_training_indices({})
    fingerprints = [
        create_fingerprint(fitter.sessions[name], rows) for name, rows in training_rows.items()
    ]
    regressor = fitter.fit_regressor(readout, training_rows, list(fitter.sessions), "all")
    if isinstance(regressor.readout_, Factorised):
        regressor.readout_.align_receptive_fields(fitter.channel_offsets)
    layer_weights = regressor.layer_weights_
    training = {
        "layer_channels": fitter.layer_channels,
        "layer_weights": None if layer_weights is None else layer_weights.tolist(),
        "fingerprints": fingerprints + fitter.prior_fingerprints,
    }
    save_model(
        model.parent,
        regressor.readout_,
        readout,
        regressor.feature_shape_,
        fitter.neurons,
        fitter.source.backbones,
        fitter.source.preprocessing,
        training,
    )
