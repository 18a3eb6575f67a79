"""The files of response patterns from which a search computes RDMs."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cortexfit.config.base import Choice, ExistingPath, UniqueList, normalise_choice
from cortexfit.config.response_files import ResponseFileOptions

# The options of a fit's session that have no meaning for an RDM.
UNUSED_KEYS = ("gaudy", "held_out", "min_repeats")
# A time further than this from the onset is taken to be a mistake in the unit.
MAX_SECONDS = 30
AXIS_SYNONYMS = {
    **dict.fromkeys(("voxels", "channels", "sensors"), "neurons"),
    **dict.fromkeys(("stimuli", "conditions", "trials"), "images"),
    "runs": "repeats",
}


def _parse_axes(value: Any) -> Any:
    names = re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return value
    return [AXIS_SYNONYMS.get(name, name) for name in map(normalise_choice, map(str, names))]


PatternAxis = Literal["neurons", "images", "repeats", "times", "subjects"]
PatternAxes = Annotated[UniqueList[PatternAxis], BeforeValidator(_parse_axes)]


class PatternFile(ResponseFileOptions):
    """The response files of a target or a model with `kind: patterns`."""

    kind: Choice[Literal["patterns"]] = Field(
        description="Set this to `patterns` to declare that the files contain response patterns, "
        "not RDMs."
    )
    path: UniqueList[ExistingPath] = Field(
        description="A file of responses, or a list with one file for each subject or run."
    )
    axes: PatternAxes | None = Field(  # type: ignore[assignment]
        default=None, description="The array's axes in order, like `runs stimuli voxels`."
    )
    distance: Choice[Literal["correlation", "euclidean", "crossnobis"]] = Field(
        default="correlation", description="The distance between two stimuli's patterns."
    )
    covariance: Choice[Literal["shrinkage", "diagonal", "identity"]] | None = Field(
        default=None,
        description="The estimate of the noise covariance for `crossnobis`, by default shrinkage.",
    )
    run_column: str | None = Field(
        default=None,
        description="The column or variable that gives each trial's run. `crossnobis` is "
        "cross-validated between these runs.",
    )

    @property
    def has_subject_axis(self) -> bool:
        return "subjects" in (self.axes or ())

    @property
    def reader_options(self) -> ResponseFileOptions:
        """The options of a response reader, to which an axis of subjects is one of repeats."""
        axes = self.axes and ["repeats" if axis == "subjects" else axis for axis in self.axes]
        return self.select_fields(ResponseFileOptions).model_copy(update={"axes": axes})

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        for key in UNUSED_KEYS:
            if getattr(self, key) != ResponseFileOptions.model_fields[key].get_default(
                call_default_factory=True
            ):
                raise ValueError(f"`{key}` applies only to the sessions of a fit. Remove it.")
        for key in ("covariance", "run_column"):
            if getattr(self, key) and self.distance != "crossnobis":
                raise ValueError(
                    f"`{key}` requires `distance: crossnobis`. Set it, or remove `{key}`."
                )
        if self.has_subject_axis and (len(self.path) > 1 or "repeats" in (self.axes or ())):
            raise ValueError(
                "an axis of `subjects` requires a single file with no axis of repeats. Save a file "
                "for each subject, and list them in `path`."
            )
        for key, time_range in (("times", self.times), ("window", self.window)):
            if time_range and max(map(abs, time_range)) > MAX_SECONDS:
                raise ValueError(
                    f"`{key}` is {list(time_range)}, but for patterns it is [START, END] in "
                    "seconds after onset, such as [-0.1, 0.5]. Convert it."
                )
        return self
