"""The memory and time that a job requests from a cluster: generous, and scaled to its work."""

from collections.abc import Mapping
from math import ceil
from typing import Any, NamedTuple

from cortexfit.config.readouts import MAX_RIDGE_IMAGES, ReadoutConfig
from cortexfit.config.strategies import DEFAULT_CANDIDATE_COUNT

BASE_MEMORY_MB = 3000
MB_PER_IMAGE = 0.015
MB_PER_CELL = 0.005
MB_PER_MEMBER = 100
# For each image and neuron: its trials, and a dozen float64 summaries of them.
MB_PER_RESPONSE = 2e-4
# Three float32 copies of a neuron's weights on the default backbone's 191,000 features.
MB_PER_NEURON = 2.3
# These readouts fit and store many neurons in less than that.
BATCHED_READOUTS = ("ridge", "factorised")
MAX_BATCHED_NEURON_MB = 12_000

BASE_MINUTES = 10
# This is within most clusters' limit. A job that needs longer resumes when it is retried.
MAX_MINUTES = 24 * 60
# Seconds for one 224-pixel image on one slow core.
NETWORK_SECONDS = 0.3
READOUT_SECONDS = 0.03
DECODING_SECONDS = 0.02

EXTRACTION_STAGES = (
    "extract_features",
    "extract_session",
    "extract_feature_set",
    "extract_candidates",
    "choose_stimuli",
)
FITTING_STAGES = (
    "predict_held_out",
    "fit_model",
    "predict_from_candidates",
    "compute_neuron_maps",
    "compare_gaudiness",
    "compare_true_gaudy",
)
RDM_STAGES = ("compute_rdms", "compute_plain_rdms", "compute_cell_rdms", "compute_model_rdms")
SELECTION_STAGES = ("choose_models", "compare_layers", "compute_time_courses")


class StudySize(NamedTuple):
    """The size of the study that a job belongs to."""

    image_count: int = 0
    neuron_count: int = 0
    cell_count: int = 0
    noise_level_count: int = 1


class Workload(NamedTuple):
    stage_name: str
    settings: Mapping[str, Any]
    size: StudySize

    @property
    def readout(self) -> ReadoutConfig | None:
        """The readout that the job trains, if any."""
        readout = self.settings.get("training", self.settings).get("readout")
        return readout if isinstance(readout, ReadoutConfig) else None

    @property
    def member_count(self) -> int:
        members = self.readout.options.get("members") if self.readout else None
        return members if isinstance(members, int) else 1


def estimate_memory_mb(workload: Workload) -> int:
    stage_name, settings, size = workload
    image_count = size.image_count
    if "training" in settings:
        training = settings["training"]
        image_count = training["session_count"] * training["experiment"].images_per_session

    memory = BASE_MEMORY_MB + MB_PER_IMAGE * image_count + MB_PER_CELL * size.cell_count
    memory += MB_PER_RESPONSE * image_count * size.neuron_count
    if workload.readout or stage_name in FITTING_STAGES:
        neuron_memory = MB_PER_NEURON * size.neuron_count
        if workload.readout and workload.readout.type in BATCHED_READOUTS:
            neuron_memory = min(neuron_memory, MAX_BATCHED_NEURON_MB)
        memory += workload.member_count * (MB_PER_MEMBER + neuron_memory)
    if workload.readout and workload.readout.type == "ridge":
        memory += 1000 + 8e-6 * min(image_count, MAX_RIDGE_IMAGES) ** 2
    if stage_name in (*RDM_STAGES, *SELECTION_STAGES):
        memory += 1000 + 2e-3 * image_count**2
    return ceil(memory)


def estimate_minutes(workload: Workload) -> int:
    return BASE_MINUTES + ceil(_estimate_seconds(workload) / 60)


def _estimate_seconds(workload: Workload) -> float:
    stage_name, settings, size = workload
    image_count = size.image_count
    if stage_name in EXTRACTION_STAGES:
        return NETWORK_SECONDS * image_count
    if stage_name in RDM_STAGES:
        return 4 * NETWORK_SECONDS * image_count * size.noise_level_count * (1 + image_count / 500)
    if stage_name in FITTING_STAGES:
        neuron_factor = 1 + size.neuron_count / 1000
        return 5 * READOUT_SECONDS * workload.member_count * image_count * neuron_factor
    if stage_name in ("score_cells", *SELECTION_STAGES):
        return 5e-7 * size.cell_count * image_count**2
    if stage_name == "train_generator":
        return 16 * NETWORK_SECONDS * settings["config"].steps
    if stage_name == "write_exciting_images":
        config = settings["config"]
        return 3 * NETWORK_SECONDS * config.steps * config.max_count
    if stage_name == "train_classifier":
        return 0.002 * image_count * settings["epochs"] * len(settings["gaudy_fractions"])
    if "training" in settings:
        return _estimate_training_seconds(workload)
    return DECODING_SECONDS * image_count


def _estimate_training_seconds(workload: Workload) -> float:
    training = workload.settings["training"]
    # Tuning trains one strategy at about five rates.
    strategies = workload.settings.get("strategies") or [workload.settings["strategy"]] * 5
    presented_count = training["experiment"].images_per_session * len(strategies) + 2000
    candidate_count = sum(
        min(workload.size.image_count, strategy.candidates or DEFAULT_CANDIDATE_COUNT)
        for strategy in strategies
        if strategy.select
    )
    images_per_session = presented_count + candidate_count / 10
    return READOUT_SECONDS * workload.member_count * training["session_count"] * images_per_session
