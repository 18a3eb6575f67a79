"""The simulated neurons, and presenting images to them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cortexfit.config import compact_v4
from cortexfit.config.neurons import CompactNeurons, FittedNeurons, GaborNeurons, Neurons
from cortexfit.config.simulation import ExperimentConfig
from cortexfit.features.sources import FeatureSource, Stimuli
from cortexfit.neurons import simulated
from cortexfit.seeds import create_rng
from cortexfit.storage.array_store import LazyArray, concatenate_arrays
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.simulation.model_source import open_neuron_source
from cortexfit.studies.simulation.splits import Split


def calibrate_neurons(
    *,
    config: Neurons,
    recording_file: Path | None,
    download: Path | None,
    split: Path,
    neuron_features: Path,
    neurons: Path,
    workspace: Workspace,
) -> None:
    """Select the units that act as neurons, and measure their mean and s.d. on normal images.

    The compact V4 model's neurons take their rates from `recording_file`, or else from `download`.
    """
    rates = np.zeros((2, 0))
    ids = Split.load(split).get_calibration_ids(getattr(config, "calibration_images", 0))
    features = open_neuron_source(neuron_features, workspace).get_values(Stimuli(ids))
    if isinstance(config, GaborNeurons):
        units = np.zeros(0, int)
    elif isinstance(config, CompactNeurons):
        units = np.array(compact_v4.OUTPUT_SESSIONS[config.compact_v4])
        file = recording_file or download
        assert file
        rates = simulated.estimate_rates(np.load(file))
    elif isinstance(config, FittedNeurons):
        units = simulated.select_spread_units(features, config.count)
    else:
        units = simulated.select_variable_units(features, config.count)
    responses = _compute_raw_responses(config, features, units)
    mean, sd = responses.mean(axis=0), responses.std(axis=0)
    write_arrays(neurons, units=units, mean=mean, sd=sd, rates=rates)


def _compute_raw_responses(config: Neurons, features: LazyArray, units: np.ndarray) -> np.ndarray:
    if isinstance(config, GaborNeurons):
        return simulated.compute_gabor_responses(features, config.gabor)
    return simulated.get_unit_responses(features, units)


class Observations(NamedTuple):
    """The backbone's features of some images, and the (n_images, n_neurons) responses to them."""

    features: LazyArray
    responses: np.ndarray


class Experiment:
    """Presents images to the simulated neurons.

    Parameters
    ----------
    split, neurons
        The outputs of `split_images` and `calibrate_neurons`.
    backbone_features, neuron_features
        The manifests of the features that readouts learn from, and that the neurons compute.
    """

    def __init__(
        self,
        config: ExperimentConfig,
        seed: int,
        split: Path,
        neurons: Path,
        backbone_features: Path,
        neuron_features: Path,
        workspace: Workspace,
    ) -> None:
        self.config = config
        self.seed = seed
        self.workspace = workspace
        self.split = Split.load(split)
        self.backbone = FeatureSource.from_manifest(backbone_features, workspace)
        self._neuron_source = open_neuron_source(neuron_features, workspace)
        self._neuron_file = neurons
        with np.load(neurons) as arrays:
            self._units = arrays["units"]
            self._mean = arrays["mean"]
            self._sd = arrays["sd"]
            self._rates = arrays["rates"]

    @property
    def neuron_count(self) -> int:
        return len(self._mean)

    @cached_property
    def key(self) -> str:
        """A digest of everything that determines the experiment's features and responses."""
        return self.workspace.compute_key(
            [self.config, self.seed, self._neuron_file],
            [self.split.test, self.split.validation, self.split.training],
            [self.backbone.identity, self._neuron_source.identity],
        )

    @property
    def _is_standardised(self) -> bool:
        return not isinstance(self.config.neurons, GaborNeurons)

    def present_stimuli(self, stimuli: Stimuli) -> Observations:
        """Return features and noiseless responses. All but a Gabor neuron's are z-scored."""
        neuron_features = self._neuron_source.get_values(stimuli)
        responses = _compute_raw_responses(self.config.neurons, neuron_features, self._units)
        if self._is_standardised:
            responses = (responses - self._mean) / self._sd
        return Observations(self.backbone.get_values(stimuli), responses)

    @cached_property
    def test(self) -> Observations:
        return self.present_stimuli(Stimuli(self.split.test))

    @cached_property
    def validation(self) -> Observations:
        return self.present_stimuli(Stimuli(self.split.validation))

    def record_session(
        self, stimuli: Sequence[Stimuli], repeats: int, run: int, session: int
    ) -> Observations:
        """Return features, and responses with the trial noise of `repeats` presentations."""
        features, responses = concatenate_observations(
            [self.present_stimuli(part) for part in stimuli]
        )
        noise = self.config.noise
        rng = create_rng(self.seed, "noise", run, session)
        if noise and noise.kind == "recorded":
            trial_count = noise.repeats * repeats
            responses = simulated.add_recorded_noise(responses, self._rates, trial_count, rng)
        elif noise:
            noise = noise.model_copy(update={"repeats": noise.repeats * repeats})
            mean = np.zeros(1) if self._is_standardised else self._mean
            sd = np.ones(1) if self._is_standardised else self._sd
            responses = simulated.add_noise(responses, mean, sd, noise, rng)
        return Observations(features, responses)


def concatenate_observations(parts: Sequence[Observations]) -> Observations:
    """Concatenate the features and the responses along the image axis."""
    return Observations(
        concatenate_arrays([part.features for part in parts]),
        np.concatenate([part.responses for part in parts]),
    )
