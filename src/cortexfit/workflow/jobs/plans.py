"""The jobs of the plans that are not written yet."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cortexfit.config.fit import Fit
from cortexfit.config.plan import Plan
from cortexfit.config.registry import SELECTORS, TRANSFORMS
from cortexfit.config.root import Config
from cortexfit.config.strategies import ENSEMBLE_SELECTORS
from cortexfit.errors import InputError, suggest_names
from cortexfit.storage.plan_records import PlanRecords
from cortexfit.storage.plans import CONDITIONS_FILE, read_plan_manifest, replace_code_by_name
from cortexfit.workflow.jobs.fits import FitJobs
from cortexfit.workflow.jobs.inputs import Settings, SharedInputs
from cortexfit.workflow.jobs.simulations import build_generator_settings
from cortexfit.workflow.resources import StudySize

CHECK_IMAGE_SIZE = 32
REGISTRY_NAMES = {reference: name for name, reference in (TRANSFORMS | SELECTORS).items()}


class PlanJobs:
    """One plan that is not written yet.

    Each list of wildcard values is empty where the plan does not need that input.

    Attributes
    ----------
    earlier_plans : list of str
        The unwritten plans before this one in the config.
    fits, selecting_fits, scored_fits : list of str
        The plan's fit; the same if the strategy selects; and the same if it has exciting images.
    readouts, generators : list of str
        The readout that selects or excites, and the strategy's name if it synthesises.
    sessions, session_image_sets, networks : list of str
        The inputs of the fit, and the networks of the candidates' features.
    """

    def __init__(
        self,
        name: str,
        root: Config,
        inputs: SharedInputs,
        fit: FitJobs | None,
        earlier_plans: list[str],
        written_manifests: list[Path],
    ) -> None:
        self.name = name
        self.config = config = root.plans[name]
        self.earlier_plans = earlier_plans
        self._seed = root.seed
        self._fit = fit
        self._written_manifests = written_manifests
        self.image_set = inputs.register_image_set(config.pool)
        self.size = StudySize(inputs.count_images(self.image_set))
        if self.size.image_count < (config.images or 0):
            raise InputError(
                f"plans.{name} needs {config.images} images, but {config.pool} holds "
                f"{self.size.image_count}. Add images, or lower `images`."
            )
        self.fits = [fit.name] if fit else []
        self.sessions = list(fit.sessions) if fit else []
        self.session_image_sets = fit.image_sets if fit else []
        self.selecting_fits = self.fits if config.strategy.select else []
        self.scored_fits = self.fits if config.exciting_images else []
        needs_model = self.selecting_fits or self.scored_fits
        self.readouts = [self._resolve_readout(fit)] if fit and needs_model else []
        # Without a fit, the candidates' features are those that a default fit will have.
        self._feature_fit = fit.config if fit else Fit.model_construct(backbone=config.backbone)
        self.networks = []
        if config.strategy.select:
            self.networks = list(map(inputs.add_network, self._feature_fit.resolved_backbones))
        self.generators = [config.strategy.name] if config.strategy.is_synthesis else []
        self.shape_study = {"kind": ["fits"], "study": self.selecting_fits}
        if config.strategy.select and not fit:
            self.shape_study = {"kind": ["plans"], "study": [name]}

    def _resolve_readout(self, fit: FitJobs) -> str:
        readout = self.config.readout or fit.main_readout
        if readout not in fit.readouts:
            raise InputError(
                f"plans.{self.name}: the fit {fit.name} has no readout {readout!r}. "
                f"{suggest_names(readout, fit.readouts)}"
            )
        return readout

    def get_layer_check_settings(self) -> Settings:
        fit = self._feature_fit
        return {"features": {"backbone": fit.resolved_backbones}, "image_size": fit.image_size}

    def get_strategy_check_settings(self) -> Settings:
        ensemble_readouts = []
        if self._fit and self.config.strategy.selector in ENSEMBLE_SELECTORS:
            ensemble_readouts = [self._fit.get_readout(name) for name in self.readouts]
        return {
            "study": f"plans.{self.name}",
            "strategies": [self.config.strategy],
            "image_size": CHECK_IMAGE_SIZE,
            "ensemble_readouts": ensemble_readouts,
        }

    def _get_planner_settings(self) -> Settings:
        return {
            "name": self.name,
            "plan": self.config,
            "seed": self._seed,
            "written_manifests": self._written_manifests,
        }

    def get_candidate_settings(self) -> Settings:
        fit = self._feature_fit
        preprocessing = fit.preprocessing.model_copy(update={"resize": self.config.rig.resize})
        return self._get_planner_settings() | {
            "preprocessing": preprocessing,
            "backbones": fit.resolved_backbones,
        }

    def get_generator_settings(self, strategy: str) -> Settings:
        return build_generator_settings(self.config.strategy, self._seed)

    def get_selection_settings(self) -> Settings:
        return self._get_planner_settings() | {"typed_settings": get_explicit_settings(self.config)}


class Plans:
    """The plans of a config.

    Attributes
    ----------
    records : PlanRecords
    unwritten : dict
        The jobs of each plan that has yet to be written, by name.
    written_names : list of str
        No rule produces these plans, so Snakemake never deletes or replaces their files.
    notices : list of str
        What to tell the user about the written plans.
    """

    def __init__(self, root: Config, inputs: SharedInputs, fits: Mapping[str, FitJobs]) -> None:
        self._root = root
        self.records = PlanRecords(root.results, root.plan_records)
        self._directory = self.records.plans_directory
        self.unwritten: dict[str, PlanJobs] = {}
        self.written_names: list[str] = []
        self.notices: list[str] = []
        manifests = self.records.list_manifests()
        for name, plan in root.plans.items():
            if name in manifests:
                self.written_names.append(name)
                self._add_notices(name, manifests[name])
            elif any((self._directory / name).glob("*")):
                raise InputError(
                    f"{self._directory / name} holds other files. Give the plan another name."
                )
            else:
                fit = fits[plan.fit] if plan.fit else None
                self.unwritten[name] = PlanJobs(
                    name, root, inputs, fit, list(self.unwritten), list(manifests.values())
                )

    def _add_notices(self, name: str, manifest: Path) -> None:
        written_settings = read_plan_manifest(manifest)["settings"]
        if written_settings != get_explicit_settings(self._root.plans[name]):
            self.notices.append(
                f"{self._directory / name} was written with other settings, and stays as it is. "
                "Give a new plan a new name."
            )
        elif not (self._directory / name).exists():
            self.notices.append(
                f"The plan {name} was written, and has since left {self._directory}. Its "
                f"record is {self.records.records_directory / name}."
            )

    def list_results(self) -> list[str]:
        return [f"plans/{name}/{CONDITIONS_FILE}" for name in self.unwritten]

    def list_reported_names(self) -> list[str]:
        """Return the plans that are in the results directory, or will be."""
        return [
            name
            for name in self._root.plans
            if name in self.unwritten or (self._directory / name / CONDITIONS_FILE).exists()
        ]

    def describe(self) -> list[str]:
        return [
            f"plan {name}: about {plan.stimulus_count} images of {plan.rig.image_size} pixels from "
            f"{plan.pool}, {plan.repeats} times each; strategy {plan.strategy.name}"
            for name, plan in self._root.plans.items()
        ]


def get_explicit_settings(plan: Plan) -> dict[str, Any]:
    """Return only the keys that the user gave, so that a new default does not count as a change."""
    settings = json.loads(plan.model_dump_json(exclude_unset=True))
    return replace_code_by_name(settings, _get_function_name)


def _get_function_name(module: str, attribute: str) -> str:
    reference = f"{module}:{attribute}"
    return REGISTRY_NAMES.get(reference, reference)
