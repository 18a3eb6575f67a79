"""The candidate layers of a fit, and the forward passes that compute them."""

from collections.abc import Iterable
from typing import Annotated, Any, Final, Literal

from pydantic import Discriminator, Tag

from cortexfit.config.base import Choice, normalise_choice
from cortexfit.config.networks import MIN_IMAGE_SIZE, FeatureConfig

AUTO: Final = "auto"
AUTO_NETWORK = "resnet50.tv_in1k"
# The candidates of `backbone: auto`, by the factor by which the fit's `image_size` is divided.
AUTO_LAYERS = {
    1: ["layer2.3", "layer3.1", "layer3.4"],
    2: ["layer2.1", "layer2.3"],
    4: ["maxpool", "layer1.0"],
}


def _get_backbone_tag(value: Any) -> str:
    return "(auto)" if normalise_choice(value) == AUTO else "(layers)"


BackboneChoice = Annotated[
    Annotated[Choice[Literal["auto"]], Tag("(auto)")] | Annotated[FeatureConfig, Tag("(layers)")],
    Discriminator(_get_backbone_tag),
]


def list_auto_backbones(image_size: int) -> list[FeatureConfig]:
    """Return the candidates of `backbone: auto` for a fit's `image_size`."""
    return [
        FeatureConfig(
            network=AUTO_NETWORK,
            layer=layers,
            image_size=max(image_size // divisor, MIN_IMAGE_SIZE),
        )
        for divisor, layers in AUTO_LAYERS.items()
    ]


def merge_backbones(backbones: Iterable[FeatureConfig], image_size: int) -> list[FeatureConfig]:
    """Join the backbones that differ only in `layer`, so that they need one forward pass.

    `image_size` is that of a backbone that has none of its own.
    """
    merged: list[FeatureConfig] = []
    for backbone in backbones:
        sized = backbone.model_copy(update={"image_size": backbone.image_size or image_size})
        for index, earlier in enumerate(merged):
            if dict(earlier) | {"layer": None} == dict(sized) | {"layer": None}:
                layers = list(dict.fromkeys(earlier.layer + sized.layer))
                merged[index] = earlier.model_copy(update={"layer": layers})
                break
        else:
            merged.append(sized)
    return merged
