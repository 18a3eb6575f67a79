"""Gaudy images as augmentation for an image classifier."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from cortexfit.config.base import Choice, ConfigModel, Name, UniqueList
from cortexfit.config.networks import ImageSize
from cortexfit.config.stimuli import Fraction


class Classifier(ConfigModel):
    """A classifier that is trained once for each run and each value of `shares`."""

    images: Name | None = Field(
        default=None,
        description="The name of an image set with one top-level directory for each label.",
    )
    dataset: Choice[Literal["cifar10", "cifar100"]] | None = Field(
        default=None, description="A torchvision dataset to use instead of `images`."
    )
    image_size: ImageSize = Field(
        default=32, description="The width and height in pixels to which `images` are resized."
    )
    test_images: int = Field(
        default=1000, ge=3, description="The number of `images` held out for testing."
    )
    shares: UniqueList[Fraction] = Field(
        default=[0.0, 0.1, 0.5],
        description="The probabilities with which a training image is made gaudy. A classifier is "
        "trained for each, and one must be 0, the baseline.",
    )
    epochs: PositiveInt = Field(default=30, description="The number of training epochs.")
    runs: int = Field(
        default=5,
        ge=1,
        le=100,
        description="The number of times that training is repeated with a new random seed.",
    )

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if (self.images is None) == (self.dataset is None):
            raise ValueError("give either `images` or `dataset`.")
        if 0 not in self.shares:
            raise ValueError(f"`shares` is {self.shares}, which lacks the baseline. Add 0.")
        return self
