"""An RSA grid search: brain data, networks and the levels of each factor."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    Tag,
    model_validator,
)

from cortexfit.config.base import (
    Choice,
    ConfigModel,
    ExistingPath,
    Name,
    UniqueList,
    check_unique_names,
    convert_keys_to_lower_case,
    normalise_choice,
)
from cortexfit.config.networks import ImageSize, NetworkConfig
from cortexfit.config.patterns import PatternFile
from cortexfit.config.slugs import create_slug

MIN_RDM_STIMULI = 3
MAX_STIMULI = 5000
MAX_CELLS = 2_000_000


def _parse_pool_level(value: Any) -> str:
    level = "none" if value is None or value is False else normalise_choice(str(value))
    if not re.fullmatch(r"none|[1-9]\d*", level):
        raise ValueError(
            f"{value!r} is not a pooling level. Give none, or the width of the pooled map."
        )
    return level


def _parse_pca_level(value: Any) -> str:
    level = normalise_choice(str(value))
    level = {"no": "false", "none": "false", "yes": "true"}.get(level, level)
    if not re.fullmatch(r"true|false|0\.\d*[1-9]\d*|[2-9]|[1-9]\d+", level):
        raise ValueError(
            f"{value!r} is not a PCA level. Give false, true, a fraction of the variance or a "
            "number of components."
        )
    return level


def _parse_noise_level(value: Any) -> str:
    level = normalise_choice(str(value))
    if not re.fullmatch(r"none|jitter|blur([1-9]\d?(\.\d+)?|0\.\d*[1-9])?", level):
        raise ValueError(
            f"{value!r} is not a noise level. Give none, jitter, blur, or blur2 for an s.d. of 2."
        )
    return level


def _parse_background(value: Any) -> int | str:
    level = normalise_choice(str(value)).removesuffix(".0")
    if level == "auto":
        return level
    if not level.isdecimal() or int(level) > 255:
        raise ValueError(
            f"{value!r} is not a background. Give auto, or a grey level from 0 to 255."
        )
    return int(level)


def _split_axes(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


ScaleLevel = Annotated[float, Field(ge=0.05, le=1)]
NoiseLevel = Annotated[str, BeforeValidator(_parse_noise_level)]
PoolLevel = Annotated[str, BeforeValidator(_parse_pool_level)]
PcaLevel = Annotated[str, BeforeValidator(_parse_pca_level)]
Background = Annotated[int | Literal["auto"], BeforeValidator(_parse_background)]
Comparison = Choice[Literal["spearman", "pearson", "kendall"]]
RdmAxis = Choice[Literal["subjects", "sessions", "regions", "times", "images", "pairs"]]
DescriptorRole = Choice[Literal["subject", "session", "region", "time", "ignore"]]


class RdmFile(ConfigModel):
    """The files of a target's or a model's RDMs. The short form is the value of `path`."""

    path: UniqueList[ExistingPath] = Field(
        description="A file of RDMs, or a list with one file for each subject."
    )
    key: str | None = Field(
        default=None,
        description="The variable, struct field (`ds.samples`), column or named RDM to read.",
    )
    region: str | None = Field(
        default=None, description="The brain region to read from a file that holds several."
    )
    select: dict[str, UniqueList[str]] = Field(
        default_factory=dict,
        description="Which RDMs of the file to keep, by the values of their descriptors (the "
        "labels that the file stores for each RDM), such as `{task: animacy}`.",
    )
    descriptors: dict[str, DescriptorRole] = Field(
        default_factory=dict,
        description="The role of each descriptor whose name is not recognised, such as `{who: "
        "subject}`.",
    )
    axes: Annotated[list[RdmAxis], BeforeValidator(_split_axes)] | None = Field(
        default=None, description="The array's axes in order, such as `times subjects pairs`."
    )
    labels: UniqueList[str] | None = Field(
        default=None,
        description="The variable or descriptor that names the images, or the two columns that do "
        "in a table of pairs.",
    )
    order: Choice[Literal["natural", "alphabetical", "sorted_labels"]] | None = Field(
        default=None,
        description="How the RDM's rows are matched to the images if not by name. With `natural`, "
        "the rows are in the order image_2, image_10, and with `alphabetical` in the order "
        "image_10, image_2. With `sorted_labels`, the file's labels are sorted naturally, and the "
        "first is the first image.",
    )
    pair_order: Choice[Literal["rows", "columns"]] | None = Field(
        default=None,
        description="Whether an RDM that is stored as a vector lists its upper triangle by `rows`, "
        "the default, or by `columns`.",
    )
    kind: Choice[Literal["dissimilarity", "similarity"]] = Field(
        default="dissimilarity",
        description="Whether the values are dissimilarities or similarities.",
    )
    times: tuple[float, PositiveFloat] | None = Field(
        default=None,
        description="The first time and the time step of time-resolved RDMs, by default the "
        "file's own times.",
    )
    window: tuple[float, float] | None = Field(
        default=None,
        description="The first and last time to keep of time-resolved RDMs, both inclusive.",
    )
    time_average: Choice[Literal["rdms", "scores"]] | None = Field(
        default=None,
        description="Whether to average the `rdms` over time, as in the paper, or their `scores`, "
        "as in the Algonauts challenge. By default, a `window` averages the RDMs, and without one "
        "each time point is also scored separately.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path | list) else value

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.window and self.window[0] > self.window[1]:
            raise ValueError(f"window {list(self.window)} ends before it starts. Swap its bounds.")
        if self.labels and len(self.labels) > 2:
            raise ValueError("`labels` has over two names. Give one, or two for a table of pairs.")
        axes = [axis for axis in self.axes or [] if axis != "images"]
        if len(set(axes)) < len(axes):
            raise ValueError("`axes` repeats an axis other than `images`. List each once.")
        return self


def _get_file_tag(value: Any) -> str:
    if isinstance(value, dict):
        kind = normalise_choice(convert_keys_to_lower_case(value).get("kind"))
    else:
        kind = getattr(value, "kind", None)
    return "(patterns)" if kind == "patterns" else "(rdms)"


DataFile = Annotated[
    Annotated[RdmFile, Tag("(rdms)")] | Annotated[PatternFile, Tag("(patterns)")],
    Discriminator(_get_file_tag),
]


class SimulatedTarget(ConfigModel):
    """A simulated target, in which each subject's RDM is that of one grid cell plus noise."""

    cell: str = Field(
        description="The name of the grid cell (one network, layer and level of each factor) whose "
        "RDM is the ground truth."
    )
    subjects: int = Field(default=8, ge=1, le=1000, description="The number of simulated subjects.")
    noise: NonNegativeFloat = Field(
        default=2.0,
        description="The standard deviation of the noise, as a multiple of the RDM's.",
    )


class Dataset(ConfigModel):
    """A set of stimuli and the RDMs measured on them."""

    images: Name = Field(description="The name of the image set that holds the stimuli.")
    conditions: Choice[Literal["images", "directories"]] = Field(
        default="images",
        description="Whether the rows of an RDM are the `images`, or their `directories`.",
    )
    role: Choice[Literal["select", "test"]] = Field(
        default="select",
        description="Whether the dataset is used to `select` models, or only to `test` them.",
    )
    targets: dict[Name, DataFile] = Field(
        default_factory=dict, description="The brain RDMs that models are scored against, by name."
    )
    simulated: dict[Name, SimulatedTarget] = Field(
        default_factory=dict, description="Targets simulated from a grid cell's RDM, by name."
    )
    models: dict[Name, DataFile] = Field(
        default_factory=dict,
        description="Precomputed model RDMs that compete with the networks', by name.",
    )

    @property
    def target_names(self) -> list[str]:
        """The names of the measured targets, followed by those of the simulated ones."""
        return [*self.targets, *self.simulated]


class SearchedNetwork(NetworkConfig):
    """A network in a search, and the layers to score."""

    name: Name | None = Field(
        default=None,
        description="The network's name in results, by default derived from its label.",
    )
    layers: UniqueList[str] | None = Field(
        default=None, description="The layers to score, by default every block."
    )
    image_size: ImageSize | None = Field(
        default=None,
        description="The input width and height in pixels, by default the network's input size.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        value = super().expand_short_form(value)
        if isinstance(value, dict) and value.get("layers") == []:
            return {key: item for key, item in value.items() if key != "layers"}
        return value

    @property
    def short_name(self) -> str:
        """The name used in cell names and file names."""
        return self.name or create_slug(self.label)


class RdmMethod(ConfigModel):
    """The parameters of a model RDM that Jozwik et al. (2019) do not specify."""

    distance: Choice[Literal["correlation", "cosine", "euclidean"]] = Field(
        default="correlation", description="The distance between two images' features."
    )
    background: Background = Field(
        default="auto",
        description="The grey level, from 0 to 255, that surrounds an image that `scale` has "
        "shrunk. `auto` takes the level of the images' own plain border, or 128 if they have none.",
    )
    blur_sd: float = Field(
        default=1.0,
        gt=0,
        le=100,
        description="The standard deviation in pixels of the noise level `blur`.",
    )
    jitter_pixels: int = Field(
        default=2,
        ge=1,
        le=100,
        description="The maximum shift in pixels of the noise level `jitter`.",
    )
    jitter_shifts: int = Field(
        default=4,
        ge=1,
        le=100,
        description="The number of shifts whose activations the noise level `jitter` averages.",
    )
    pca_variance: float = Field(
        default=0.95, gt=0, lt=1, description="The fraction of variance that `pca: true` retains."
    )


class Factors(ConfigModel):
    """The levels of each factor. The grid is their product with the networks' layers."""

    scale: UniqueList[ScaleLevel] = Field(
        default=[0.5, 0.75, 1.0],
        description="The sizes at which the images are shown to a network, as fractions of its "
        "input width.",
    )
    noise: UniqueList[NoiseLevel] = Field(
        default=["none", "blur", "jitter"],
        description="The input perturbations: `none`, `jitter`, `blur`, or for example `blur3` for "
        "a standard deviation of 3 pixels.",
    )
    pool: UniqueList[PoolLevel] = Field(
        default=["none", "16", "8", "4"],
        description="The widths to which each feature map is averaged down. `none` leaves it as it "
        "is.",
    )
    depth_average: UniqueList[bool] = Field(
        default=[False, True], description="Whether activations are averaged over channels."
    )
    pca: UniqueList[PcaLevel] = Field(
        default=["false", "true"],
        description="How features are reduced by principal component analysis: false (not at all), "
        "true (to `pca_variance`), a fraction of the variance, or a number of components.",
    )


class ValidationConfig(ConfigModel):
    """The nested cross-validation and the permutation test of the held-out scores."""

    stimulus_folds: int = Field(
        default=5,
        ge=2,
        le=20,
        description="The number of parts into which the stimuli are divided for cross-validation.",
    )
    subject_folds: int = Field(
        default=3,
        ge=1,
        le=20,
        description="The number of parts into which the subjects are divided for cross-validation.",
    )
    repeats: int = Field(
        default=4, ge=1, le=20, description="The number of times cross-validation is repeated."
    )
    bootstraps: int = Field(
        default=1000,
        ge=100,
        le=100_000,
        description="The number of permutations for the p-value of a held-out score.",
    )


class Search(RdmMethod, Factors, ValidationConfig):
    """A comparison of every grid cell's RDM with the targets of each dataset."""

    datasets: dict[Name, Dataset] = Field(
        min_length=1, description="The stimuli and their RDMs, by name."
    )
    networks: UniqueList[SearchedNetwork] = Field(
        description="The networks whose layers are scored."
    )
    comparison: Comparison = Field(
        default="spearman", description="The correlation between a model RDM and a target RDM."
    )
    pca_images: Name | None = Field(
        default=None,
        description="The name of the image set on which PCA is fitted, by default the stimuli.",
    )

    @property
    def held_out_comparison(self) -> str:
        """The comparison of held-out scores. Resampling needs a correlation, which tau-a is not."""
        return self.comparison.replace("kendall", "spearman")

    @model_validator(mode="after")
    def _check_targets(self) -> Self:
        selection_targets: set[str] = set()
        for dataset in self.datasets.values():
            if dataset.role == "select":
                selection_targets.update(dataset.target_names)
        for name, dataset in self.datasets.items():
            check_unique_names(dataset.target_names, f"targets of dataset {name}")
            if dataset.role == "select" and not dataset.target_names:
                raise ValueError(f"dataset {name} has no targets. Add some, or set `role: test`.")
            unmatched_targets = set(dataset.target_names) - selection_targets
            if unmatched_targets:
                raise ValueError(
                    f"target {min(unmatched_targets)} of {name} is in no dataset with `role: "
                    "select`, so no model can be selected for it. Give matching targets the same "
                    "name."
                )
        if not selection_targets:
            raise ValueError("no dataset has `role: select`. Set it on a dataset with targets.")
        return self

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        model_names = {model for dataset in self.datasets.values() for model in dataset.models}
        for name, dataset in self.datasets.items():
            missing_models = model_names - set(dataset.models)
            if missing_models:
                raise ValueError(
                    f"dataset {name} lacks the model {min(missing_models)}. Give each of `models` "
                    "an RDM in every dataset."
                )
        network_names = [network.short_name for network in self.networks]
        check_unique_names([*network_names, *model_names], "networks or models")
        return self
