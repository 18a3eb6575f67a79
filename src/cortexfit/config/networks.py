"""Networks, and the layers from which features are extracted."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, model_validator

from cortexfit.config import compact_v4
from cortexfit.config.base import ConfigModel, ExistingPath, UniqueList
from cortexfit.config.code import CodeReference
from cortexfit.config.paths import convert_to_string

# The files that timm saves. Weights are in order of preference; timm can save both.
TIMM_WEIGHTS_FILES = ("model.safetensors", "pytorch_model.bin")
TIMM_CONFIG_FILE = "config.json"

MIN_IMAGE_SIZE = 8
ImageSize = Annotated[int, Field(ge=MIN_IMAGE_SIZE, le=2048)]

# A timm name with one of these prefixes contains a colon, but is not a `module:callable`.
HUB_PREFIXES = ("hf-hub:", "hf_hub:")


class NetworkConfig(ConfigModel):
    """An architecture and its weights. The short form is the value of `network`."""

    network: str = Field(
        description="The name of a timm, torchvision or built-in network, or a `module:callable` "
        "that returns a torch module."
    )
    checkpoint: ExistingPath | None = Field(
        default=None,
        description="A file of weights (a PyTorch state dict or safetensors), or a directory of "
        "such files, to load instead of the published weights.",
    )
    url: str | None = Field(
        default=None,
        description="The URL of a checkpoint to load instead of the published weights.",
    )
    pretrained: bool = Field(
        default=True, description="Whether to load trained weights rather than seeded random ones."
    )
    mean: tuple[float, float, float] | None = Field(
        default=None,
        description="The red, green and blue means that are subtracted from the input, by default "
        "those that the weights were trained with.",
    )
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = Field(
        default=None,
        description="The red, green and blue standard deviations by which the input is divided, by "
        "default those that the weights were trained with.",
    )
    builder: CodeReference | None = Field(
        default=None,
        description="The function that builds a user's network, derived from `network`.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"network": value}
        if not isinstance(value, dict):
            return value
        name = convert_to_string(value.get("network", ""))
        if ":" in name and not name.startswith(HUB_PREFIXES):
            return {"builder": name, **value}
        return value

    @model_validator(mode="after")
    def _check_weights(self, info: ValidationInfo) -> Self:
        if not info.context:  # a dump or a saved model, not user input
            return self
        if self.checkpoint and self.url:
            raise ValueError("`checkpoint` and `url` are mutually exclusive. Keep one.")
        if not self.pretrained and (self.checkpoint or self.url):
            key = "checkpoint" if self.checkpoint else "url"
            raise ValueError(f"`pretrained: false` and `{key}` are mutually exclusive. Keep one.")
        return self

    @property
    def label(self) -> str:
        """The network's name for tables and figures, with its weights unless they are published."""
        weights = self.checkpoint or self.url
        if weights:
            return f"{self.network} ({Path(weights).name})"
        return self.network if self.pretrained else f"{self.network} (untrained)"


class FeatureConfig(NetworkConfig):
    """The average-pooled activations of one or more layers of a network."""

    layer: UniqueList[str] = Field(
        description="The name of the layer whose activations are the features, or a list of layers "
        "whose channels are combined."
    )
    image_size: ImageSize | None = Field(
        default=None,
        description="The network's input width and height in pixels, by default the study's "
        "`image_size`.",
    )
    pool: PositiveInt | None = Field(
        default=None,
        description="The width and height of the window within which each feature map is averaged. "
        "For example, 2 halves the map's width and height.",
    )
    grid: PositiveInt = Field(
        default=7,
        description="The largest width and height of a feature map. A larger map is averaged down "
        "to this size. Give either this or `pool`.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        value = super().expand_short_form(value)
        if isinstance(value, dict) and value.get("network") == compact_v4.NAME:
            return {"layer": compact_v4.LAST_HIDDEN_LAYER, **value}
        return value

    @model_validator(mode="after")
    def _check_pooling_keys(self, info: ValidationInfo) -> Self:
        # Only user input has a context. A dump or a saved model includes the default `grid`.
        if info.context and self.pool and "grid" in self.model_fields_set:
            raise ValueError(
                f"`pool` ({self.pool}) and `grid` ({self.grid}) are mutually exclusive. Keep one."
            )
        return self

    @property
    def label(self) -> str:
        return f"{super().label} {'+'.join(self.layer)}"
