"""What the strategies of one run share: source images, initial weights and held-out images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cortexfit.config.base import ConfigModel
from cortexfit.config.neurons import GaborNeurons
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.simulation import ExperimentConfig
from cortexfit.device import DeviceConfig
from cortexfit.readouts.base import Readout
from cortexfit.readouts.building import build_readout
from cortexfit.readouts.scores import compute_explained_variance, compute_r2
from cortexfit.seeds import derive_seed
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.simulation.experiment import Experiment, Observations
from cortexfit.studies.simulation.splits import TUNING_RUN

Scores = dict[str, float]


class TrainingConfig(ConfigModel):
    """The settings of every job that trains one of a simulation's readouts.

    Attributes
    ----------
    shared_rate
        The learning rate before tuning. None means that the readout is refitted on all data.
    code_version
        The version of the training code, which is part of each checkpoint's key.
    """

    seed: int
    session_count: int
    pool_size: int | None = None
    experiment: ExperimentConfig
    readout: ReadoutConfig
    shared_rate: float | None = None
    code_version: list[int]

    def open_experiment(
        self,
        split: Path,
        neurons: Path,
        backbone_features: Sequence[Path],
        neuron_features: Sequence[Path],
        workspace: Workspace,
    ) -> Experiment:
        """Open the experiment with each role's first manifest. The others differ in transform."""
        return Experiment(
            self.experiment,
            self.seed,
            split,
            neurons,
            backbone_features[0],
            neuron_features[0],
            workspace,
        )


class Run:
    """One run of one readout. `sessions` holds the source images of each session."""

    def __init__(self, config: TrainingConfig, experiment: Experiment, number: int) -> None:
        self.config = config
        self.experiment = experiment
        self.number = number
        self.sessions = experiment.split.draw_sessions(
            config.seed,
            number,
            config.session_count,
            config.experiment.images_per_session,
            config.pool_size,
        )
        workspace = experiment.workspace
        self.device_config = DeviceConfig.choose(workspace.device, workspace.precision)

    @property
    def held_out(self) -> Observations:
        return self.experiment.validation if self.number == TUNING_RUN else self.experiment.test

    def create_readout(self) -> Readout:
        """Return an untrained readout, with this run's initial weights."""
        neurons = self.config.experiment.neurons
        default_options = {}
        if self.config.readout.type == "glm" and isinstance(neurons, GaborNeurons):
            default_options["activation"] = neurons.gabor
        readout = build_readout(
            self.config.readout,
            self.held_out.features.row_shape,
            self.experiment.neuron_count,
            derive_seed(self.config.seed, "weights", self.number),
            **default_options,
        )
        return readout.to(self.device_config.device)

    def score_readout(self, readout: Readout, session: int) -> Scores:
        """Return each metric of `readout` on the held-out images, averaged over neurons."""
        features, responses = self.held_out
        predicted = readout.predict(features, self.device_config)
        # A readout whose training diverged predicts nothing, like a constant one.
        is_finite = np.isfinite(predicted).all(axis=0)
        signed_r2 = compute_r2(np.where(is_finite, predicted, 0), responses)
        correlations = np.sign(signed_r2) * np.sqrt(np.abs(signed_r2))
        return {
            "session": session,
            "explained_variance": float(np.mean(compute_explained_variance(predicted, responses))),
            "signed_r2": float(np.nanmean(signed_r2)),
            "unsigned_r2": float(np.nanmean(np.abs(signed_r2))),
            "squared_mean_r": float(np.nanmean(correlations) ** 2),
        }
