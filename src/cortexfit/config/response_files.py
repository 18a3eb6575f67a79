"""The options for reading a file of recorded responses."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from cortexfit.config.base import Choice, ConfigModel, ExistingPath, UniqueList


def _create_list_parser(separator_pattern: str, decimal_mark: str = ".") -> BeforeValidator:
    """Create a validator that splits a string into a list, which a CSV cell cannot hold."""

    def parse_list(value: Any) -> Any:
        if not isinstance(value, str | int):
            return value
        items = [item.strip() for item in re.split(separator_pattern, str(value))]
        return [item.replace(decimal_mark, ".") for item in items if item]

    return BeforeValidator(parse_list)


Axis = Choice[Literal["neurons", "images", "repeats", "times"]]
AxisList = Annotated[UniqueList[Axis], _create_list_parser(r"[\s,;]+")]
NameList = Annotated[list[str], _create_list_parser(r"[,;]")]
# A comma is a separator before whitespace or a later decimal point, and else a decimal mark.
TimeWindow = Annotated[
    tuple[float, float], _create_list_parser(r"[\s;\[\]]+|,\s|,(?=.*\.)", decimal_mark=",")
]


class ResponseFileOptions(ConfigModel):
    """The options for reading a file of responses."""

    key: str | None = Field(
        default=None,
        description="The part of the file to read: a variable or a dotted field of a struct, a "
        "worksheet, or an NWB series.",
    )
    axes: AxisList | None = Field(
        default=None, description="The array's axes in order, like `neurons images repeats`."
    )
    window: TimeWindow | None = Field(
        default=None,
        description="The start and end of the response in seconds after stimulus onset, for data "
        "with spike times or a time axis.",
    )
    times: TimeWindow | None = Field(
        default=None,
        description="The start of the first bin and the end of the last bin of an array's time "
        "axis, in seconds after stimulus onset.",
    )
    intervals: str | None = Field(
        default=None, description="The table of an NWB file that lists the presentations."
    )
    onset_column: str | None = Field(
        default=None, description="The column of `intervals` that holds the stimulus onsets."
    )
    neuron_columns: NameList = Field(
        default_factory=list,
        description="The columns of a table that are neurons, by name or pattern, like `unit_*`.",
    )
    response_column: str | None = Field(
        default=None,
        description="The column of responses in a table with one row per trial and neuron.",
    )
    failed_column: str | None = Field(
        default=None, description="The column that is true or non-zero for a failed trial."
    )
    mask: ExistingPath | None = Field(
        default=None, description="A NIfTI volume that is non-zero at the voxels to read."
    )
    trials: ExistingPath | None = Field(
        default=None, description="A table with a row for each NIfTI volume, which names its image."
    )
    conditions: Choice[Literal["images", "directories"]] = Field(
        default="images",
        description="Whether a response is to one of the `images`, or to all the images of one of "
        "their `directories`.",
    )
    regions: ExistingPath | None = Field(
        default=None,
        description="The brain region of each neuron, as a table with the columns `neuron` and "
        "`region`, or as a NIfTI volume of region numbers.",
    )
    region: NameList = Field(
        default_factory=list, description="The brain regions whose neurons are read."
    )
    stimulus_column: str | None = Field(
        default=None,
        description="The column or variable that holds the image names. Give `position` to match "
        "responses to images by their order instead.",
    )
    stimuli: ExistingPath | None = Field(
        default=None,
        description="A table with the columns `stimulus_id` and `filename`, for a response file "
        "that identifies images by id.",
    )
    exclude: NameList = Field(
        default_factory=list,
        description="The images to drop, by name or by number from 1, like `601-900`. To drop "
        "trials that showed no image, also list their label, such as `blank`.",
    )
    gaudy: NameList = Field(
        default_factory=list,
        description="The images that are gaudy, by name or by number from 1, like `601-900`.",
    )
    held_out: NameList = Field(
        default_factory=list,
        description="The test images, which are never trained on, by name or by number from 1, "
        "like `601-900`.",
    )
    min_repeats: PositiveInt = Field(
        default=1,
        description="The minimum number of trials of an image. An image with fewer is dropped.",
    )

    @model_validator(mode="after")
    def _check_time_ranges(self) -> Self:
        for key, time_range in (("window", self.window), ("times", self.times)):
            if time_range and time_range[0] >= time_range[1]:
                raise ValueError(
                    f"`{key}` is {list(time_range)}, but must end after it starts. Give both times "
                    "in seconds."
                )
        return self
