"""A simulated experiment: neurons, readouts, strategies and a schedule of sessions."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    model_validator,
)

from cortexfit.config import compact_v4
from cortexfit.config.base import (
    Choice,
    ConfigModel,
    Name,
    UniqueList,
    check_unique_names,
    reject_duplicates,
    validate_choice,
    wrap_in_list,
)
from cortexfit.config.networks import FeatureConfig, ImageSize
from cortexfit.config.neurons import CompactNeurons, GaborNeurons, Neurons, Noise, SurrogateNeurons
from cortexfit.config.panels import CONDITIONS, LEAGUE, PANELS, PROBES
from cortexfit.config.readouts import MAX_RIDGE_IMAGES, ReadoutConfig, Readouts
from cortexfit.config.stimuli import RESIZE_DESCRIPTION, Fraction, ImagePreprocessing, Resize
from cortexfit.config.strategies import Strategies, Strategy

# The width and height of the Gabor filter, in pixels.
GABOR_SIZE = 49
# The GLM's learning rate for each activation function of the Gabor neuron.
GLM_RATES = {"linear": 1e-7, "relu": 3e-7, "sigmoid": 1e-7}
# The paper's (ReLU, sigmoid) learning rates for each surrogate. Other networks use InceptionV3's.
PAPER_RATES = {"vgg19": (0.1, 0.5), "densenet169": (0.07, 1.0), "inception_v3": (0.08, 1.0)}
# Each score of a readout that is not online costs a full fit, so these are spaced geometrically.
DEFAULT_REFIT_SESSIONS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500)


def _validate_panel(name: str) -> str:
    return validate_choice(name, PANELS, "panel")


Panel = Annotated[str, AfterValidator(_validate_panel)]
# Not a UniqueList, which would reject the empty default when a dump is validated again.
PanelList = Annotated[list[Panel], BeforeValidator(wrap_in_list), AfterValidator(reject_duplicates)]


class ExperimentConfig(ConfigModel):
    """The settings that determine the features and responses of a single session."""

    image_size: ImageSize = Field(
        default=112, description="The width and height in pixels to which images are resized."
    )
    resize: Resize = Field(default="stretch", description=RESIZE_DESCRIPTION)
    neurons: Neurons = Field(
        description="The simulated neurons: a Gabor filter, a network's units, the compact V4 "
        "model or a fitted model."
    )
    backbone: FeatureConfig | None = Field(
        default=None,
        description="The network and layers whose features the readouts take as input. It is "
        "required unless the neurons are Gabor neurons.",
    )
    noise: Noise | None = Field(
        default=None,
        description="The trial-to-trial noise that is added to the training responses. By default "
        "there is none.",
    )
    images_per_session: int = Field(
        default=500, ge=8, description="The number of training images in each session."
    )

    @property
    def preprocessing(self) -> ImagePreprocessing:
        is_grey = isinstance(self.neurons, GaborNeurons)
        return ImagePreprocessing(image_size=self.image_size, resize=self.resize, grey=is_grey)

    @property
    def neuron_features(self) -> FeatureConfig | None:
        """The features that the neurons are taken from, or None if they are not a network's."""
        if isinstance(self.neurons, SurrogateNeurons):
            return self.neurons.select_fields(FeatureConfig)
        if isinstance(self.neurons, CompactNeurons):
            return FeatureConfig(
                network=compact_v4.NAME,
                layer=[compact_v4.OUTPUT_LAYER],
                checkpoint=self.neurons.checkpoint,
                image_size=compact_v4.IMAGE_SIZE,
            )
        return None


class Simulation(ExperimentConfig):
    """Paired runs in which each readout is trained on the sessions of each strategy."""

    images: Name = Field(description="The name of the image set from which sessions are drawn.")
    readouts: Readouts | None = Field(
        default=None,
        description="The readouts to train, by default `factorised`, or `glm` without a backbone.",
    )
    strategies: Strategies = Field(
        default=["normal", "gaudy"],  # type: ignore[list-item]
        validate_default=True,
        description="The strategies to compare.",
    )
    share: Fraction | None = Field(
        default=None,
        description="The fraction of each session's images that a strategy transforms or selects, "
        "unless the strategy has its own `share`.",
    )
    sessions: int = Field(default=30, ge=1, le=1000, description="The number of sessions in a run.")
    test_images: int = Field(
        default=1800, ge=3, description="The number of held-out images for scoring."
    )
    validation_images: int = Field(
        default=500, ge=3, description="The number of held-out images for tuning learning rates."
    )
    training_pool: PositiveInt | None = Field(
        default=None,
        description="The number of images from which the runs draw their sessions, by default all. "
        "A smaller number saves time in feature extraction.",
    )
    runs: int = Field(
        default=5,
        ge=1,
        le=1000,
        description="The number of times that the experiment is repeated. Within a run, all "
        "strategies start from the same images and initial weights.",
    )
    protocol: Choice[Literal["corrected", "published"]] = Field(
        default="corrected",
        description="How readouts are trained and scored. `published` follows Cowley & Pillow: "
        "unscaled features, Keras's batch normalisation, one learning rate for all strategies, and "
        "an r2 that ignores the correlation's sign. `corrected` uses cortexfit's own defaults.",
    )
    learning_rate: Choice[Literal["tuned", "shared"]] | None = Field(
        default=None,
        description="Whether the learning rate of a `glm` or `paper_*` readout is `tuned` for each "
        "strategy, or the paper's rate is `shared` by all. The default is `tuned`, or `shared` "
        "under `protocol: published`.",
    )
    tuning_sessions: PositiveInt = Field(
        default=10, description="The number of sessions in the run that tunes learning rates."
    )
    score_every: PositiveInt = Field(
        default=1,
        description="The number of sessions between two scores of a `glm` or `paper_*` readout.",
    )
    score_sessions: UniqueList[PositiveInt] | None = Field(
        default=None,
        description="The sessions after which any other readout is fitted again and scored, by "
        "default 1, 2, 3, 5, 10, 20 and so on, and the last.",
    )
    panels: PanelList = Field(
        default_factory=list,
        description="The figure panels of Cowley & Pillow (2020) that are drawn from this "
        "simulation, such as `fig3b`.",
    )

    @model_validator(mode="after")
    def _check_neurons(self) -> Self:
        if isinstance(self.neurons, GaborNeurons):
            if self.image_size < GABOR_SIZE:
                raise ValueError(
                    f"`image_size` is {self.image_size}, smaller than the Gabor filter. Set it to "
                    f"{GABOR_SIZE} or more."
                )
        elif self.backbone is None:
            raise ValueError("add a `backbone`, like {network: resnet50.tv_in1k, layer: layer3.1}.")
        has_recorded_noise = self.noise and self.noise.kind == "recorded"
        if has_recorded_noise and not isinstance(self.neurons, CompactNeurons):
            raise ValueError("`kind: recorded` needs `compact_v4` neurons. Choose another `kind`.")
        return self

    @model_validator(mode="after")
    def _check_readouts(self) -> Self:
        supports_glm = isinstance(self.neurons, GaborNeurons) and not self.backbone
        for readout in self.resolved_readouts:
            if readout.type == "glm" and not supports_glm:
                raise ValueError("the glm readout needs Gabor neurons and no `backbone`.")
            if readout.learning_rate and not readout.is_online:
                raise ValueError(f"{readout.name} takes no `learning_rate`. Remove it.")
            if readout.type == "ridge" and self.training_image_count > MAX_RIDGE_IMAGES:
                raise ValueError(
                    f"ridge takes at most {MAX_RIDGE_IMAGES:,} images, but a run has "
                    f"{self.training_image_count:,}. Use factorised."
                )
            if CONDITIONS in self.panels and not readout.is_paper_network:
                raise ValueError(
                    f"the panel {CONDITIONS} shows only paper_* readouts. Remove {readout.name}."
                )
        check_unique_names([readout.name for readout in self.resolved_readouts], "readouts")
        return self

    @model_validator(mode="after")
    def _check_schedule(self) -> Self:
        if self.training_pool and self.training_pool < self.training_image_count:
            raise ValueError(
                f"`training_pool` is {self.training_pool}, but must be at least `sessions` x "
                f"`images_per_session`, {self.training_image_count}."
            )
        if self.score_sessions and max(self.score_sessions) > self.sessions:
            raise ValueError(
                f"`score_sessions` includes {max(self.score_sessions)}, but must not exceed "
                f"`sessions`, {self.sessions}."
            )
        return self

    @model_validator(mode="after")
    def _check_strategies(self) -> Self:
        names = [strategy.name for strategy in self.strategies]
        check_unique_names(names, "strategies")
        for strategy in self.strategies:
            if strategy.select and not self.backbone:
                raise ValueError(f"the strategy {strategy.name} selects, so it needs a `backbone`.")
        for panel in self.panels:
            if panel in (LEAGUE, CONDITIONS, *PROBES) and "normal" not in names:
                raise ValueError(f"the panel {panel} needs the strategy `normal`. Add it.")
        if CONDITIONS in self.panels and "gaudy" not in names:
            raise ValueError(f"the panel {CONDITIONS} needs the strategy `gaudy`. Add it.")
        if LEAGUE in self.panels and len(names) < 2:
            raise ValueError(f"the panel {LEAGUE} needs a strategy besides `normal`. Add one.")
        return self

    @property
    def training_image_count(self) -> int:
        """The number of training images in one run."""
        return self.sessions * self.images_per_session

    @property
    def resolved_readouts(self) -> list[ReadoutConfig]:
        """`readouts`, or the default for these inputs, with the options of the protocol."""
        default_type = "factorised" if self.backbone else "glm"
        readouts = self.readouts or [ReadoutConfig.model_validate(default_type)]
        if self.protocol == "published":
            return [readout.apply_published_options() for readout in readouts]
        return readouts

    @property
    def rate_mode(self) -> str:
        """`learning_rate`, or the protocol's default."""
        return self.learning_rate or ("shared" if self.protocol == "published" else "tuned")

    @property
    def metric(self) -> str:
        """The score that results report as `r2`. The paper's depends on the figure."""
        if self.protocol == "corrected":
            return "signed_r2"
        if any(panel.startswith(("fig3", "fig4")) for panel in self.panels):
            return "squared_mean_r"
        return "unsigned_r2"

    @property
    def resolved_strategies(self) -> list[Strategy]:
        """`strategies`, each with a `share`. The paper's is 1 for Gabor neurons, and else 0.5."""
        paper_share = 1.0 if isinstance(self.neurons, GaborNeurons) else 0.5
        return [strategy.resolve_share(self.share, paper_share) for strategy in self.strategies]

    def get_shared_rate(self, readout: ReadoutConfig) -> float:
        """Return the untuned learning rate: the readout's, or the paper's for these neurons."""
        if readout.learning_rate:
            return readout.learning_rate
        if isinstance(self.neurons, GaborNeurons) and readout.type == "glm":
            return GLM_RATES[self.neurons.gabor]
        network = self.neurons.network if isinstance(self.neurons, SurrogateNeurons) else ""
        # The full name is [LIBRARY/]ARCHITECTURE[.WEIGHTS].
        architecture = network.split("/")[-1].split(".")[0]
        relu_rate, sigmoid_rate = PAPER_RATES.get(architecture, PAPER_RATES["inception_v3"])
        return sigmoid_rate if readout.options.get("activation") == "sigmoid" else relu_rate

    def list_scored_sessions(self, readout: ReadoutConfig) -> list[int]:
        """Return the session numbers, from 1 and ascending, after which `readout` is scored."""
        if readout.is_online:
            schedule = {1, *range(self.score_every, self.sessions, self.score_every)}
        elif self.score_sessions:
            return sorted(self.score_sessions)
        else:
            schedule = set(DEFAULT_REFIT_SESSIONS)
        earlier_sessions = sorted(session for session in schedule if session < self.sessions)
        return [*earlier_sessions, self.sessions]
