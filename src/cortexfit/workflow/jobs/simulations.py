"""The jobs of one simulation."""

from pathlib import Path

from cortexfit.config import cowley_v4
from cortexfit.config.code import CodeReference
from cortexfit.config.neurons import CompactNeurons, FittedNeurons
from cortexfit.config.panels import PROBES
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.root import Config
from cortexfit.config.simulation import ExperimentConfig
from cortexfit.config.stimuli import NORMAL, Transform
from cortexfit.config.strategies import ENSEMBLE_SELECTORS, Strategy
from cortexfit.errors import InputError
from cortexfit.storage.models import read_model_metadata
from cortexfit.workflow.code_versions import get_numerical_version
from cortexfit.workflow.jobs.inputs import (
    Settings,
    SharedInputs,
    create_unique_slug,
    list_figure_files,
)
from cortexfit.workflow.jobs.simulation_labels import get_variant, label_readout, label_strategy
from cortexfit.workflow.resources import StudySize

GAUDY = Transform.model_validate("gaudy")
ROLES = ("backbone", "neurons")
# These probes also read the features of as many training images as there are test images.
FEATURE_PROBES = ("supp1a", "supp1b", "supp2a")


class SimulationJobs:
    """One simulation.

    Attributes
    ----------
    readouts, strategies, transforms : dict
        Each by its wildcard value.
    networks_by_role : dict
        The network, if any, of the backbone and of the neurons.
    downloads : list of str
        The recording that gives the neurons' rates, if it has to be downloaded.
    probe_panels : list of str
        The panels that `probe_simulation` measures.
    """

    def __init__(self, name: str, root: Config, inputs: SharedInputs) -> None:
        self.name = name
        self.config = config = root.simulations[name]
        self._root = root
        self._inputs = inputs
        self.image_set = inputs.register_image_set(config.images)
        self.size = StudySize(
            inputs.count_images(self.image_set), getattr(config.neurons, "count", 1)
        )
        self._require_enough_images()
        self.readouts = {readout.name: readout for readout in config.resolved_readouts}
        self.strategies = {strategy.name: strategy for strategy in config.resolved_strategies}
        self.runs = list(range(1, config.runs + 1))
        self.probe_panels = [panel for panel in config.panels if panel in PROBES]
        self.transforms = self._name_transforms()
        self._features = {"backbone": config.backbone, "neurons": config.neuron_features}
        self.networks_by_role = {
            role: [inputs.add_network(features)] if features else []
            for role, features in self._features.items()
        }
        self.networks = [*self.networks_by_role["backbone"], *self.networks_by_role["neurons"]]
        self.downloads: list[str] = []
        self._recording_file: Path | None = None
        if isinstance(config.neurons, CompactNeurons):
            file = cowley_v4.get_file(config.neurons.compact_v4, "means")
            if directory := config.neurons.dataset_folder:
                self._recording_file = cowley_v4.require_local_file(directory, [file])
            else:
                self.downloads = [inputs.add_download([(file.url, file.blob_id)])]

    def _require_enough_images(self) -> None:
        config = self.config
        required_count = config.training_image_count + config.test_images
        if self.size.image_count < required_count:
            source = self._root.images[config.images].path or "the demo set"
            raise InputError(
                f"simulations.{self.name} needs {required_count} images ({config.sessions} "
                f"sessions of {config.images_per_session}, and {config.test_images} for the test), "
                f"but {source} holds {self.size.image_count}. Add images, or lower those counts."
            )

    def _name_transforms(self) -> dict[str, Transform]:
        used_transforms = [NORMAL]
        for strategy in self.strategies.values():
            used_transforms += strategy.transforms
        if self.probe_panels:
            used_transforms.append(GAUDY)
        transforms: dict[str, Transform] = {}
        for transform in used_transforms:
            if transform not in transforms.values():
                transforms[create_unique_slug(transform.label, transforms)] = transform
        return transforms

    def list_results(self) -> list[str]:
        names = [*list_figure_files("curves"), "summary.csv"]
        return [f"simulations/{self.name}/{name}" for name in names]

    def get_readout(self, name: str) -> ReadoutConfig:
        return self.readouts[name]

    @property
    def first_readout(self) -> str:
        return next(iter(self.readouts))

    def get_transform_name(self, strategy: str) -> str:
        transform = self.strategies[strategy].transform
        return next(name for name, other in self.transforms.items() if other == transform)

    def list_synthesis_strategies(self, only: str | None = None) -> list[str]:
        """Return the strategies that need a generator: among all, or among `only`."""
        names = [only] if only else list(self.strategies)
        return [name for name in names if self.strategies[name].is_synthesis]

    def list_tuned_strategies(self, readout: str, only: str | None = None) -> list[str]:
        """Return the strategies that tune a readout's rate: among all, or among `only`."""
        config = self.readouts[readout]
        if not config.is_online or config.learning_rate or self.config.rate_mode == "shared":
            return []
        return [only] if only else list(self.strategies)

    def get_fitted_model(self, role: str) -> dict[str, list[str]]:
        """Return the `fit` and `readout` wildcards of the neurons' model, if any."""
        neurons = self.config.neurons
        if role == "neurons" and isinstance(neurons, FittedNeurons) and neurons.fit:
            return {"fit": [neurons.fit], "readout": [neurons.readout]}
        return {"fit": [], "readout": []}

    def get_split_settings(self) -> Settings:
        return {
            "seed": self._root.seed,
            "test_count": self.config.test_images,
            "validation_count": self.config.validation_images,
            "source_label": self._inputs.describe_source(self.image_set),
        }

    def get_calibration_settings(self) -> Settings:
        return {"config": self.config.neurons, "recording_file": self._recording_file}

    def get_layer_check_settings(self) -> Settings:
        return {"features": self._features, "image_size": self.config.image_size}

    @property
    def shape_study(self) -> dict[str, list[str]]:
        """The `kind` and `study` wildcards of the feature shapes that readouts are built for."""
        return {"kind": ["simulations"], "study": [self.name]}

    def get_strategy_check_settings(self) -> Settings:
        selectors = {strategy.selector for strategy in self.strategies.values()}
        needs_ensemble = "supp5b" in self.config.panels or selectors & set(ENSEMBLE_SELECTORS)
        return {
            "study": f"simulations.{self.name}",
            "strategies": list(self.strategies.values()),
            "image_size": self.config.image_size,
            "ensemble_readouts": list(self.readouts.values()) if needs_ensemble else [],
        }

    def get_pixel_settings(self, transform: str) -> Settings:
        request = self._build_request(self.transforms[transform], ROLES)
        return {"request": request, "preprocessing": self.config.preprocessing}

    def get_extraction_settings(self, role: str, transform: str) -> Settings:
        settings: Settings = {
            "request": self._build_request(self.transforms[transform], (role,)),
            "preprocessing": self.config.preprocessing,
            "config": self._features[role],
        }
        neurons = self.config.neurons
        if role == "neurons" and isinstance(neurons, FittedNeurons):
            settings["saved_model"] = neurons.model
            settings["model_code"] = self._list_model_code(neurons)
            settings["trust_code"] = bool(neurons.fit) or neurons.trust_code
        return settings

    def _list_model_code(self, neurons: FittedNeurons) -> list[CodeReference]:
        """Return the plug-ins that the neurons' model imports."""
        if neurons.fit:
            fit = self._root.fits[neurons.fit]
            code = [readout.code for readout in fit.readouts if readout.name == neurons.readout]
            return code + [config.builder for config in fit.resolved_backbones if config.builder]
        assert neurons.model
        try:
            description = read_model_metadata(neurons.model)
            builders = [backbone["config"]["builder"] for backbone in description["backbones"]]
            stored_code = [description["readout_code"], *builders]
            code = [
                CodeReference.model_validate(stored)
                for stored in stored_code
                if isinstance(stored, dict)
            ]
        except (OSError, ValueError, KeyError, TypeError):
            return []  # Loading the model reports what is wrong with it.
        return [reference for reference in code if reference.file and reference.file.is_file()]

    def _build_request(self, transform: Transform, roles: tuple[str, ...]) -> Settings:
        """Return the fields of the ExtractionRequest for the images that `roles` need."""
        config = self.config
        is_normal = transform == NORMAL
        strategies = [
            strategy for strategy in self.strategies.values() if transform in strategy.transforms
        ]
        fractions = [strategy.share or 0 for strategy in strategies if not strategy.select]
        request: Settings = {
            "transform": transform,
            "seed": self._root.seed,
            "session_count": config.sessions,
            "session_size": config.images_per_session,
            "pool_size": config.training_pool,
            "run_count": config.runs,
            "tuning_session_count": self._count_tuning_sessions(),
            "session_fraction": 1.0 if is_normal else max(fractions, default=0),
            "includes_test": is_normal or (transform == GAUDY and bool(self.probe_panels)),
            "includes_validation": is_normal and self._count_tuning_sessions() > 0,
            "includes_pool": False,
            "training_count": 0,
        }
        if "neurons" in roles and is_normal:
            request["calibration_count"] = getattr(config.neurons, "calibration_images", 0)
        if "backbone" in roles:
            # The neurons are presented with only those candidates that are selected.
            request["includes_pool"] = any(
                strategy.select and not strategy.is_synthesis for strategy in strategies
            )
            counts = [
                strategy.generator_config.images for strategy in strategies if strategy.is_synthesis
            ]
            if is_normal and set(self.probe_panels) & set(FEATURE_PROBES):
                counts.append(config.test_images)
            request["training_count"] = max(counts, default=0)
        return request

    def _count_tuning_sessions(self) -> int:
        if not any(map(self.list_tuned_strategies, self.readouts)):
            return 0
        return min(self.config.tuning_sessions, self.config.sessions)

    def get_generator_settings(self, strategy: str) -> Settings:
        return build_generator_settings(self.strategies[strategy], self._root.seed)

    def _build_training_config(self, readout: str, session_count: int) -> Settings:
        """Return the fields of a TrainingConfig."""
        config = self.readouts[readout]
        return {
            "seed": self._root.seed,
            "session_count": session_count,
            "pool_size": self.config.training_pool,
            "experiment": self.config.select_fields(ExperimentConfig),
            "readout": config,
            "shared_rate": self.config.get_shared_rate(config) if config.is_online else None,
            "code_version": get_numerical_version("train_run"),
        }

    def get_tuning_settings(self, readout: str, strategy: str) -> Settings:
        return {
            "training": self._build_training_config(readout, self._count_tuning_sessions()),
            "strategy": self.strategies[strategy],
        }

    def get_run_settings(self, readout: str, run: str) -> Settings:
        return {
            "training": self._build_training_config(readout, self.config.sessions),
            "strategies": list(self.strategies.values()),
            "run_number": int(run),
            "scored_sessions": self.config.list_scored_sessions(self.readouts[readout]),
        }

    def get_probe_settings(self) -> Settings:
        """Probes use the first readout, under the strategy "normal"."""
        return {
            "training": self._build_training_config(self.first_readout, self.config.sessions),
            "panels": self.probe_panels,
            "strategy": self.strategies["normal"],
            "run_count": self.config.runs,
            "scored_sessions": self.config.list_scored_sessions(self.readouts[self.first_readout]),
        }

    def get_evaluation_settings(self) -> Settings:
        config = self.config
        labels = {
            "simulation": self.name,
            "images": self._inputs.describe_images(self.image_set),
            "neurons": config.neurons.label,
            "backbone": config.backbone.label if config.backbone else "pixels",
            "noise": config.noise.label if config.noise else "none",
            "images_per_session": config.images_per_session,
            "variant": get_variant(self.name, self._root.simulations),
            "protocol": config.protocol,
            "metric": config.metric,
        }
        return {
            "labels": labels,
            "strategy_labels": list(map(label_strategy, self.strategies.values())),
            "readout_labels": list(map(label_readout, self.readouts.values())),
        }

    def list_store_estimates(self) -> list[Settings]:
        estimates = []
        for transform in self.transforms.values():
            key = repr([self.image_set, self.config.preprocessing, transform])
            shared = {"study": f"simulations/{self.name}", "image_size": self.config.image_size}
            estimates.append(
                {**shared, "key": key, "request": self._build_request(transform, ROLES)}
            )
            for role, features in self._features.items():
                request = self._build_request(transform, (role,))
                estimates.append(
                    {**shared, "key": f"{key}{features!r}", "role": role, "request": request}
                )
        return estimates

    def describe(self) -> str:
        config = self.config
        strategies = ", ".join(
            f"{name} ({strategy.share:.0%} transformed)"
            for name, strategy in self.strategies.items()
        )
        return (
            f"simulation {self.name}: {config.neurons.label}; readouts {', '.join(self.readouts)}; "
            f"strategies {strategies}; {config.runs} runs of {config.sessions} x "
            f"{config.images_per_session} images; {config.rate_mode} rates; "
            f"{config.protocol} protocol"
        )


def build_generator_settings(strategy: Strategy, seed: int) -> Settings:
    """Return the settings of the stage `train_generator`, for a simulation or a plan."""
    return {
        "transform": strategy.transform,
        "config": strategy.generator_config,
        "seed": seed,
        "code_version": get_numerical_version("train_generator"),
    }
