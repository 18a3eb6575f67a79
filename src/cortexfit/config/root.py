"""The top level of a config, and the references between its sections."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from cortexfit.config.base import Choice, ConfigModel, Name
from cortexfit.config.classifier import Classifier
from cortexfit.config.features import FeatureSet
from cortexfit.config.fit import Fit
from cortexfit.config.neurons import FittedNeurons
from cortexfit.config.panels import LEAGUE
from cortexfit.config.plan import Plan
from cortexfit.config.search import Search
from cortexfit.config.simulation import Simulation
from cortexfit.config.stimuli import ImageSet
from cortexfit.errors import suggest_names

LOCAL_CONFIG = Path("config.yaml")
STUDY_KINDS = ("features", "simulations", "searches", "fits", "plans", "classifiers")


class Config(ConfigModel):
    """Global settings, image sets, and at least one study."""

    seed: int = Field(
        default=0,
        description="The random seed. The same config and seed give the same random choices.",
    )
    scale: Name = Field(
        default="workstation",
        description="A label, such as `demo`, that is copied to the `scale` column of "
        "`claims.csv`. It does not change any computation.",
    )
    replication: bool | None = Field(
        default=None,
        description="Whether the report shows the figures and claims of the two replicated papers. "
        "By default it does if the config has a classifier, `gaudy_fig5`, `protocol: published`, "
        "or any of `panels` other than `league`.",
    )
    example_images: bool = Field(
        default=True,
        description="Whether the papers' figures show examples of your images. Set it to false if "
        "you may not publish them.",
    )
    device: Choice[Literal["auto", "cpu", "cuda", "mps"]] = Field(
        default="auto",
        description="The hardware on which networks and readouts run: `cpu`, `cuda` (an NVIDIA "
        "GPU) or `mps` (an Apple GPU). `auto` takes a GPU if there is one.",
    )
    precision: Choice[Literal["auto", "float32", "bfloat16"]] = Field(
        default="auto",
        description="The floating-point format of the computations. `auto` is the faster "
        "`bfloat16` on hardware that supports it, and otherwise `float32`. In searches and feature "
        "sets, `auto` is always `float32`.",
    )
    results: Path = Field(default=Path("results"), description="The directory for results.")
    cache: Path = Field(
        default=Path("cache"),
        description="The directory for intermediate files, which projects can share.",
    )
    plan_records: Path = Field(
        default=Path("plan_records/results"),
        description="The directory for a copy of each plan, from which deleted results are "
        "restored. By default it is in `plan_records`, beside the results.",
    )
    images: dict[Name, ImageSet] = Field(
        default_factory=dict, description="The image sets that studies refer to, by name."
    )
    features: dict[Name, FeatureSet] = Field(
        default_factory=dict,
        description="Network features to write to `results/features/NAME.zarr`, by name.",
    )
    simulations: dict[Name, Simulation] = Field(
        default_factory=dict, description="Simulated experiments, by name."
    )
    searches: dict[Name, Search] = Field(
        default_factory=dict,
        description="Searches for the network features that best match brain data, by "
        "representational similarity analysis (RSA), by name.",
    )
    fits: dict[Name, Fit] = Field(
        default_factory=dict, description="Fits of recorded neurons, by name."
    )
    plans: dict[Name, Plan] = Field(
        default_factory=dict, description="Stimulus plans for recording sessions, by name."
    )
    classifiers: dict[Name, Classifier] = Field(
        default_factory=dict, description="Classifiers trained with gaudy augmentation, by name."
    )

    @model_validator(mode="after")
    def _check_study_exists(self) -> Self:
        if not any(getattr(self, kind) for kind in STUDY_KINDS):
            raise ValueError(f"there is no study. Add one under {' or '.join(STUDY_KINDS)}.")
        return self

    @model_validator(mode="after")
    def _check_image_references(self) -> Self:
        for location, name in self._iterate_image_references():
            if name not in self.images:
                suggestion = suggest_names(name, self.images)
                raise ValueError(f"{location}: no image set {name!r}. {suggestion}")
        return self

    @model_validator(mode="after")
    def _check_fit_references(self) -> Self:
        for name, plan in self.plans.items():
            if plan.fit and plan.fit not in self.fits:
                suggestion = suggest_names(plan.fit, self.fits)
                raise ValueError(f"plans.{name}: no fit {plan.fit!r}. {suggestion}")
        for name, simulation in self.simulations.items():
            neurons = simulation.neurons
            if not isinstance(neurons, FittedNeurons) or not neurons.fit:
                continue
            fit = self.fits.get(neurons.fit)
            if not fit or neurons.readout not in [readout.name for readout in fit.readouts]:
                raise ValueError(
                    f"simulations.{name}.neurons: there is no fit {neurons.fit!r} with the "
                    f"readout {neurons.readout!r}. Add it under `fits`."
                )
        return self

    @property
    def is_replication(self) -> bool:
        """The value of `replication`, or its default."""
        if self.replication is not None:
            return self.replication
        has_paper_simulation = any(
            simulation.protocol == "published" or set(simulation.panels) - {LEAGUE}
            for simulation in self.simulations.values()
        )
        has_figure_5 = any(fit.gaudy_fig5 for fit in self.fits.values())
        return has_paper_simulation or has_figure_5 or bool(self.classifiers)

    def _iterate_image_references(self) -> Iterator[tuple[str, str]]:
        """Yield (location in the config, image set name) for each use of an image set."""
        for name, feature_set in self.features.items():
            yield f"features.{name}.images", feature_set.images
        for name, simulation in self.simulations.items():
            yield f"simulations.{name}.images", simulation.images
        for name, plan in self.plans.items():
            yield f"plans.{name}.pool", plan.pool
        for name, classifier in self.classifiers.items():
            if classifier.images:
                yield f"classifiers.{name}.images", classifier.images
        for name, search in self.searches.items():
            for dataset_name, dataset in search.datasets.items():
                yield f"searches.{name}.datasets.{dataset_name}.images", dataset.images
            if search.pca_images:
                yield f"searches.{name}.pca_images", search.pca_images
