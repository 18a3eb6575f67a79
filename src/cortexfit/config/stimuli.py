"""Image sets, preprocessing and transforms."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from cortexfit.config.base import Choice, ConfigModel, ExistingPath
from cortexfit.config.code import FunctionConfig
from cortexfit.config.registry import TRANSFORMS

Resize = Choice[Literal["stretch", "crop", "nearest"]]
Fraction = Annotated[float, Field(ge=0, le=1)]

RESIZE_DESCRIPTION = (
    "How an image is resized to a square: by stretching, by cropping its centre, or by stretching "
    "with nearest-neighbour interpolation."
)


class ImageSet(ConfigModel):
    """A source of images. The short form is the value of `path`."""

    path: ExistingPath | None = Field(
        default=None, description="A directory of images, searched recursively, or a zip file."
    )
    demo_crops: int | None = Field(
        default=None,
        ge=1,
        le=2000,
        description="The number of crops of scikit-image's photographs to use instead of `path`.",
    )
    demo_scenes: int | None = Field(
        default=None,
        ge=1,
        le=5000,
        description="The number of collages of those photographs to use instead of `path`.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if sum(map(bool, (self.path, self.demo_crops, self.demo_scenes))) != 1:
            raise ValueError(
                "give either `path`, a directory or zip of images, or `demo_crops` or "
                "`demo_scenes`."
            )
        return self

    @property
    def demo_count(self) -> int:
        """The number of demo images, which is 0 for a set with a `path`."""
        return self.demo_crops or self.demo_scenes or 0


class ImagePreprocessing(ConfigModel):
    """The steps applied to an image before any transform."""

    image_size: int = Field(description="The width and height in pixels after resizing.")
    resize: Resize = Field(default="stretch", description=RESIZE_DESCRIPTION)
    grey: bool = Field(default=False, description="Whether to convert the image to greyscale.")


class Transform(FunctionConfig):
    """A function from an image to an image, with its options."""

    registry = TRANSFORMS
    kind = "transform"


NORMAL = Transform.model_validate("normal")
