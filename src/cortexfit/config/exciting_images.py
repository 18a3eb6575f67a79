"""The synthesis of the images that a fitted model predicts to excite its neurons most."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from cortexfit.config.base import ConfigModel, UniqueList

MAX_NEURON_COUNT = 1000

GreyLevel = Annotated[int, Field(ge=0, le=255)]


class ExcitingImages(ConfigModel):
    """One synthesised image for each chosen neuron."""

    count: int = Field(
        default=10,
        ge=1,
        le=MAX_NEURON_COUNT,
        description="The number of best-predicted neurons to choose, unless `neurons` is given.",
    )
    neurons: Annotated[UniqueList[str], Field(max_length=MAX_NEURON_COUNT)] | None = Field(
        default=None,
        description="The neurons to choose, each as `SESSION/NEURON`, or by its own name if the "
        "fit has `neurons: same`.",
    )
    contrast: float = Field(
        default=0.2,
        gt=0,
        le=1,
        description="The limit on an image's contrast: the root-mean-square difference of its "
        "pixels from the background, where 1 is the difference between black and white.",
    )
    levels: tuple[GreyLevel, GreyLevel] = Field(
        default=(0, 255), description="The lowest and highest pixel values that the rig can show."
    )
    steps: int = Field(
        default=40,
        ge=1,
        le=10_000,
        description="The number of gradient steps that turn the initial noise into the image.",
    )

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.levels[0] >= self.levels[1]:
            raise ValueError(f"`levels` is {list(self.levels)}. Give the lower value first.")
        return self

    @property
    def max_count(self) -> int:
        """The number of images, unless the fit has fewer neurons."""
        return len(self.neurons) if self.neurons else self.count

    def check_background(self, background: int) -> None:
        """Raise ValueError unless `levels` includes the grey level around the images."""
        if not self.levels[0] <= background <= self.levels[1]:
            raise ValueError(
                f"`exciting_images` has the `levels` {list(self.levels)}, which exclude the "
                f"background of {background}. Widen them."
            )
