"""The neurons of a simulation, and their trial noise."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    ValidationInfo,
    model_validator,
)

from cortexfit.config import compact_v4
from cortexfit.config.base import (
    Choice,
    ConfigModel,
    ExistingPath,
    Name,
    convert_keys_to_lower_case,
    validate_choice,
)
from cortexfit.config.networks import FeatureConfig

# The pooling window of surrogate neurons that set neither `pool` nor `grid`.
DEFAULT_SURROGATE_POOL = 2


class GaborNeurons(ConfigModel):
    """The Gabor neuron of Figure 1 of Cowley & Pillow (2020)."""

    gabor: Choice[Literal["linear", "relu", "sigmoid"]] = Field(
        description="The activation function applied to the Gabor filter's output."
    )

    @property
    def label(self) -> str:
        return f"Gabor, {self.gabor}"


class SurrogateNeurons(FeatureConfig):
    """Units of a network's layer, z-scored to act as neurons, from its more variable half."""

    pool: PositiveInt | None = Field(
        default=None,
        description="The width and height of the window within which each feature map is averaged, "
        "by default 2 unless `grid` is given.",
    )
    count: int = Field(default=100, ge=1, le=10_000, description="The number of neurons.")
    calibration_images: int = Field(
        default=5000,
        ge=2,
        description="The number of images on which each unit's mean and variance are measured, to "
        "choose the units and to z-score them.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        value = super().expand_short_form(value)
        if isinstance(value, dict) and "grid" not in value:
            return {"pool": DEFAULT_SURROGATE_POOL, **value}
        return value


class FittedNeurons(ConfigModel):
    """The predictions of a model that was fitted to recorded neurons."""

    fit: Name | None = Field(default=None, description="The name of a fit in this config.")
    readout: Name = Field(default="factorised", description="The readout of `fit` to use.")
    model: ExistingPath | None = Field(
        default=None, description="The directory of a saved model, instead of `fit`."
    )
    trust_code: bool = Field(
        default=False,
        description="Whether the saved `model` may run the Python code of a user-defined network "
        "or readout.",
    )
    count: int = Field(
        default=100,
        ge=1,
        le=10_000,
        description="The maximum number of the model's neurons to use.",
    )

    @model_validator(mode="after")
    def _check_source(self, info: ValidationInfo) -> Self:
        if (self.fit is None) == (self.model is None):
            raise ValueError("give either `fit` or `model`.")
        # Only user input has a context. A dump includes every key.
        if info.context and self.model and "readout" in self.model_fields_set:
            raise ValueError("`readout` applies only to `fit`, not to `model`. Remove it.")
        return self

    @property
    def label(self) -> str:
        return f"model {self.model.name}" if self.model else f"{self.readout} fit of {self.fit}"


class CompactNeurons(ConfigModel):
    """One session's neurons in the compact V4 model of Cowley et al., at their recorded rates."""

    compact_v4: Name = Field(
        description=f"The recorded session: one of {', '.join(compact_v4.OUTPUT_SESSIONS)}."
    )
    checkpoint: ExistingPath | None = Field(
        default=None, description="A local copy of the model, to read instead of downloading."
    )
    dataset_folder: ExistingPath | None = Field(
        default=None, description="A local copy of the V4 release, to read instead of downloading."
    )

    @model_validator(mode="after")
    def _check_session(self) -> Self:
        validate_choice(self.compact_v4, compact_v4.OUTPUT_SESSIONS, "session of the compact model")
        return self

    @property
    def count(self) -> int:
        return len(compact_v4.OUTPUT_SESSIONS[self.compact_v4])

    @property
    def label(self) -> str:
        return f"compact V4 model, session {self.compact_v4}"


def _infer_neuron_tag(value: Any) -> str:
    """Return the union tag that the keys of `value` imply. Errors omit parenthesised tags."""
    fields = (
        convert_keys_to_lower_case(dict(value)) if isinstance(value, dict | ConfigModel) else {}
    )
    if "gabor" in fields:
        return "(gabor)"
    if "compact_v4" in fields:
        return "(compact)"
    if "fit" in fields or "model" in fields:
        return "(fitted)"
    return "(surrogate)"


Neurons = Annotated[
    Annotated[GaborNeurons, Tag("(gabor)")]
    | Annotated[SurrogateNeurons, Tag("(surrogate)")]
    | Annotated[CompactNeurons, Tag("(compact)")]
    | Annotated[FittedNeurons, Tag("(fitted)")],
    Discriminator(_infer_neuron_tag),
]


class Noise(ConfigModel):
    """Trial-to-trial noise in the training responses."""

    kind: Choice[Literal["gaussian", "poisson", "recorded"]] = Field(
        default="gaussian",
        description="The noise distribution. `recorded` gives `compact_v4` neurons spike counts "
        "at their recorded rates.",
    )
    sd: PositiveFloat = Field(
        default=1.0,
        description="The standard deviation of Gaussian noise, as a multiple of the standard "
        "deviation of the neuron's responses across images.",
    )
    rate: PositiveFloat = Field(
        default=5.0, description="The mean spike count of a trial under Poisson noise."
    )
    repeats: int = Field(
        default=1, ge=1, le=1000, description="The number of trials averaged for each image."
    )

    @model_validator(mode="after")
    def _check_magnitude(self, info: ValidationInfo) -> Self:
        for key, kind in (("sd", "gaussian"), ("rate", "poisson")):
            # Only user input has a context. A dump includes every key.
            if info.context and key in self.model_fields_set and self.kind != kind:
                raise ValueError(
                    f"`{key}` does not apply to `kind: {self.kind}`. Remove it or change `kind`."
                )
        return self

    @property
    def label(self) -> str:
        magnitudes = {"gaussian": f"s.d. {self.sd:g}", "poisson": f"{self.rate:g} spikes"}
        magnitude = magnitudes.get(self.kind, "rates")
        suffix = f" x{self.repeats}" if self.repeats > 1 else ""
        return f"{self.kind} {magnitude}{suffix}"
