"""Measurements on a simulation's neurons, features and readout that test why gaudy images help."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cortexfit.config.stimuli import NORMAL, Transform
from cortexfit.config.strategies import Strategy
from cortexfit.features.sources import Stimuli
from cortexfit.io.result_tables import write_table
from cortexfit.readouts.base import Readout
from cortexfit.readouts.online import OnlineReadout
from cortexfit.readouts.scores import compute_explained_variance, compute_r2
from cortexfit.selection.disagreement import compute_disagreements
from cortexfit.storage.array_store import ArrayLike, iterate_batches
from cortexfit.storage.atomic import read_json, write_atomically
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.simulation.runs import Run, TrainingConfig
from cortexfit.studies.simulation.trainer import StrategyTrainer

TRANSFORMS = {"normal": NORMAL, "gaudy": Transform.model_validate("gaudy")}
MAX_PLOTTED_IMAGES = 500
RESPONSE_COMPONENT_COUNT = 50
IMAGES_PER_COMPONENT = 5
PROJECTION_BATCH_SIZE = 256

Tables = Iterator[pd.DataFrame]


def probe_simulation(
    *,
    training: TrainingConfig,
    panels: list[str],
    strategy: Strategy,
    run_count: int,
    scored_sessions: list[int],
    split: Path,
    neurons: Path,
    backbone_features: list[Path],
    neuron_features: list[Path],
    rate: Path | None,
    probes: Path,
    workspace: Workspace,
) -> None:
    """Write PANEL.csv into the directory `probes` for each of `panels`.

    The readouts are those that `strategy` trained, and the images are the test images.
    """
    experiment = training.open_experiment(
        split, neurons, backbone_features, neuron_features, workspace
    )
    learning_rate = read_json(rate)["rate"] if rate else training.shared_rate
    trainers = [
        StrategyTrainer(Run(training, experiment, number), strategy, learning_rate, scored_sessions)
        for number in range(1, run_count + 1)
    ]
    probe = Probe(trainers)
    with write_atomically(probes) as directory:
        for panel in panels:
            write_table(pd.concat(PANEL_MEASUREMENTS[panel](probe)), directory / f"{panel}.csv")


class Probe:
    """The normal and gaudy test images, and the readout of each run."""

    def __init__(self, trainers: list[StrategyTrainer]) -> None:
        self.trainers = trainers
        self.experiment = trainers[0].run.experiment
        self.device_config = trainers[0].run.device_config
        self.features = {}
        self.responses = {}
        for name, transform in TRANSFORMS.items():
            stimuli = Stimuli(self.experiment.split.test, transform)
            self.features[name], self.responses[name] = self.experiment.present_stimuli(stimuli)

    @cached_property
    def readouts(self) -> list[Readout]:
        return [trainer.get_final_readout() for trainer in self.trainers]

    def _compute_errors(self, readout: Readout, transform_name: str) -> np.ndarray:
        """Return each image's root-mean-square error over neurons."""
        predicted = readout.predict(self.features[transform_name], self.device_config)
        return np.sqrt(np.square(predicted - self.responses[transform_name]).mean(axis=1))

    def project_responses(self) -> Tables:
        """Project the responses on their first two principal components."""
        responses = np.concatenate([each[:MAX_PLOTTED_IMAGES] for each in self.responses.values()])
        # The column of zeros gives a single neuron a second component.
        centred = np.pad(responses - responses.mean(axis=0), [(0, 0), (0, 1)])
        components = np.linalg.svd(centred, full_matrices=False).Vh[:2]
        for name, points in zip(TRANSFORMS, np.split(centred @ components.T, 2), strict=True):
            yield _create_table(name, pc1=points[:, 0], pc2=points[:, 1])

    def measure_response_variances(self) -> Tables:
        """Measure the variance along each principal component of the responses."""
        for name, responses in self.responses.items():
            singular_values = np.linalg.svd(responses - responses.mean(axis=0), compute_uv=False)
            variances = singular_values[:RESPONSE_COMPONENT_COUNT] ** 2 / len(responses)
            yield _create_table(name, variance=variances)

    def measure_prediction_errors(self) -> Tables:
        """Measure each image's error, averaged over the runs' readouts."""
        for name in TRANSFORMS:
            errors = [self._compute_errors(readout, name) for readout in self.readouts]
            yield _create_table(name, error=np.mean(errors, axis=0))

    @cached_property
    def _feature_components(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The eigenvalues of the training features, and the test images' scores in that basis."""
        split = self.experiment.split
        ids = split.training[: len(split.test)]
        features = self.experiment.backbone.get_values(Stimuli(ids))[:]
        features = features.reshape(len(ids), -1).astype(np.float32)
        mean = features.mean(axis=0)
        features -= mean
        eigenvalues, eigenvectors = np.linalg.eigh(features @ features.T)
        count = max(2, min(len(ids) // IMAGES_PER_COMPONENT, features.shape[1]))
        eigenvalues = eigenvalues[::-1][:count]
        eigenvectors = eigenvectors[:, ::-1][:, :count]
        components = features.T @ (eigenvectors / np.sqrt(eigenvalues))

        def project(rows: ArrayLike) -> np.ndarray:
            batches = iterate_batches(rows, PROJECTION_BATCH_SIZE)
            return np.vstack(
                [(batch.reshape(len(batch), -1) - mean) @ components for batch in batches]
            )

        scores = {name: project(rows) for name, rows in self.features.items()}
        return eigenvalues.astype(float), scores

    def measure_feature_variances(self) -> Tables:
        """Measure the variance along each principal component of the training features."""
        _, scores_by_transform = self._feature_components
        for name, scores in scores_by_transform.items():
            yield _create_table(name, variance=scores.var(axis=0))

    def measure_design_objective(self) -> Tables:
        """Apply `compute_design_objective` to each image."""
        eigenvalues, scores_by_transform = self._feature_components
        for name, scores in scores_by_transform.items():
            objective = compute_design_objective(scores[:MAX_PLOTTED_IMAGES], eigenvalues)
            yield _create_table(name, objective=objective)

    def compare_metrics(self) -> Tables:
        """Score each neuron by r2 and by explained variance, with the first run's readout."""
        predicted = self.readouts[0].predict(self.features["normal"], self.device_config)
        responses = self.responses["normal"]
        yield _create_table(
            "normal",
            r2=compute_r2(predicted, responses),
            explained_variance=compute_explained_variance(predicted, responses),
        )

    def measure_hidden_variances(self) -> Tables:
        """Measure each run's ratio of gaudy to normal hidden variance, untrained and trained."""
        untrained_readouts = [trainer.run.create_readout() for trainer in self.trainers]
        for readout in untrained_readouts:
            if isinstance(readout, OnlineReadout):
                readout.fit_normalization(self.features["normal"])
        for state, readouts in (("untrained", untrained_readouts), ("trained", self.readouts)):
            ratios = [
                self._sum_hidden_variance(readout, "gaudy")
                / self._sum_hidden_variance(readout, "normal")
                for readout in readouts
            ]
            yield _create_table("gaudy", state=state, ratio=ratios)

    def _sum_hidden_variance(self, readout: Readout, transform_name: str) -> np.float64:
        activations = readout.apply_in_batches(
            self.features[transform_name], self.device_config, readout.compute_gradient_features
        )
        return np.float64(activations.var(0).sum().item())

    def measure_disagreements(self) -> Tables:
        """Measure the ensemble's disagreement and error on each normal image, for each run."""
        features = self.features["normal"]
        for run, readout in enumerate(self.readouts, start=1):
            yield _create_table(
                "normal",
                run=run,
                disagreement=compute_disagreements(readout, features, self.device_config),
                error=self._compute_errors(readout, "normal"),
            )


def compute_design_objective(scores: np.ndarray, eigenvalues: np.ndarray) -> np.ndarray:
    """Return the paper's Equation 1, for (n, components) scores in earlier images' eigenbasis."""
    return (scores**2 @ eigenvalues**-2) / (1 + scores**2 @ eigenvalues**-1)


def _create_table(transform_name: str, **columns: Any) -> pd.DataFrame:
    table = pd.DataFrame({"images": transform_name, **columns})
    return table.assign(number=table.index + 1)


PANEL_MEASUREMENTS: dict[str, Callable[[Probe], Tables]] = {
    "fig3a": Probe.project_responses,
    "fig3b": Probe.measure_response_variances,
    "fig3c": Probe.measure_prediction_errors,
    "supp1a": Probe.measure_feature_variances,
    "supp1b": Probe.measure_design_objective,
    "supp2a": Probe.measure_feature_variances,
    "supp2b": Probe.compare_metrics,
    "supp4a": Probe.measure_hidden_variances,
    "supp5b": Probe.measure_disagreements,
}
