"""Feature sets: a network's activations for an image set, exported as a Zarr group."""

from pydantic import Field, PositiveInt

from cortexfit.config.base import Name
from cortexfit.config.networks import FeatureConfig, ImageSize
from cortexfit.config.stimuli import NORMAL, RESIZE_DESCRIPTION, Resize, Transform

# No feature map is this large, so pooling down to it leaves every map as it is.
UNPOOLED_GRID = 2**16


class FeatureSet(FeatureConfig):
    """The features in `results/features/NAME.zarr`, pooled only if `pool` or `grid` is given."""

    images: Name = Field(description="The name of the image set whose features are extracted.")
    resize: Resize = Field(default="stretch", description=RESIZE_DESCRIPTION)
    transform: Transform = Field(
        default=NORMAL, description="The transform applied to each image after resizing."
    )
    image_size: ImageSize | None = Field(
        default=None,
        description="The input width and height in pixels, by default the network's input size.",
    )
    grid: PositiveInt | None = Field(  # type: ignore[assignment]
        default=None,
        description="The largest width and height of a feature map. A larger map is averaged down "
        "to this size. Give either this or `pool`.",
    )

    @property
    def feature_config(self) -> FeatureConfig:
        """The network and layers, with the pooling made explicit."""
        config = self.select_fields(FeatureConfig)
        return config.model_copy(update={"grid": self.grid or UNPOOLED_GRID})
