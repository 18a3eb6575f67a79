"""The stimuli of a recording session, and the rig that presents them."""

from math import floor
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cortexfit.config.backbones import AUTO, BackboneChoice
from cortexfit.config.base import Choice, ConfigModel, Name
from cortexfit.config.exciting_images import ExcitingImages
from cortexfit.config.stimuli import RESIZE_DESCRIPTION, Resize
from cortexfit.config.strategies import Strategy

MAX_STIMULI = 20_000
MAX_TRIALS = 1_000_000
# Limits and default of a stimulus's width and height, in pixels.
MIN_STIMULUS_SIZE = 8
MAX_STIMULUS_SIZE = 4096
DEFAULT_STIMULUS_SIZE = 224
# In seconds. The limit rejects a time that was typed in milliseconds.
DEFAULT_DURATION = 0.2
DEFAULT_GAP = 0.2
MAX_DURATION = 30
DEFAULT_EDGE_FRACTION = 0.2
DEFAULT_TEST_FRACTION = 0.1
# A noise ceiling needs repeats, and a fit is scored on a test set only if it has this many images.
DEFAULT_TEST_REPEATS = 4
MIN_TEST_IMAGES = 10
# The default of a plan that has a fit. More candidates take longer, and save no more trials.
GUIDED_STRATEGY = {"select": "optimal", "candidates": 6000}

Repeats = Annotated[int, Field(ge=1, le=1000)]
Angle = Annotated[float, Field(ge=-180, le=180)]
Position = tuple[Angle, Angle]


class Rig(ConfigModel):
    """The display for which stimulus files are written."""

    size: int | None = Field(
        default=None,
        ge=MIN_STIMULUS_SIZE,
        le=MAX_STIMULUS_SIZE,
        description=f"The stimulus width and height in pixels, {DEFAULT_STIMULUS_SIZE} by default.",
    )
    degrees: PositiveFloat | None = Field(
        default=None,
        description="The stimulus width and height in degrees of visual angle, instead of `size`.",
    )
    pixels_per_degree: PositiveFloat | None = Field(
        default=None,
        description="The number of screen pixels in one degree of visual angle. It is required "
        "with `degrees`.",
    )
    position: Position = Field(
        default=(0, 0),
        description="The stimulus centre, in degrees to the right of and above the fixation point.",
    )
    receptive_field: tuple[Angle, Angle, PositiveFloat] | None = Field(
        default=None,
        description="The neurons' joint receptive field as [x, y, standard deviation], in degrees "
        "from the fixation point. The strategy `optimal` uses it until a fit has located the "
        "neurons' own fields.",
    )
    resize: Resize = Field(default="crop", description=RESIZE_DESCRIPTION)
    aperture: Choice[Literal["none", "circle", "soft"]] = Field(
        default="none",
        description="The window through which each stimulus is shown: `none`, a `circle` with a "
        "sharp edge, or a `soft` circle that fades to the background.",
    )
    edge_fraction: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The fraction of a soft aperture's radius over which it fades to the "
        f"background, {DEFAULT_EDGE_FRACTION} by default.",
    )
    background: int = Field(
        default=128,
        ge=0,
        le=255,
        description="The grey level outside the aperture, from 0 (black) to 255 (white).",
    )
    gamma: PositiveFloat = Field(
        default=2.2,
        description="The display's gamma, used only for the reported luminance and contrast.",
    )
    duration: PositiveFloat | None = Field(
        default=None,
        description=f"The seconds for which a stimulus is shown, {DEFAULT_DURATION} by default.",
    )
    gap: NonNegativeFloat | None = Field(
        default=None,
        description=f"The seconds of background after each stimulus, {DEFAULT_GAP} by default.",
    )
    blank_fraction: float = Field(
        default=0, ge=0, le=0.5, description="The fraction of trials that show only the background."
    )
    images_per_fixation: int = Field(
        default=1,
        ge=1,
        le=100,
        description="The number of images that are shown one after another in one period of "
        "fixation. Each counts as a trial.",
    )
    timing_file: str = Field(
        default="fixate",
        pattern=r"^[A-Za-z][A-Za-z0-9_]*$",
        description="The name of the timing file in the MonkeyLogic conditions.",
    )

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if bool(self.degrees) != bool(self.pixels_per_degree) or (self.size and self.degrees):
            raise ValueError("give either `size`, or both `degrees` and `pixels_per_degree`.")
        if not MIN_STIMULUS_SIZE <= self.image_size <= MAX_STIMULUS_SIZE:
            raise ValueError(
                f"`degrees` x `pixels_per_degree` is {self.image_size} pixels. Choose values that "
                f"give {MIN_STIMULUS_SIZE} to {MAX_STIMULUS_SIZE}."
            )
        return self

    @model_validator(mode="after")
    def _check_presentation(self) -> Self:
        if self.edge_fraction and self.aperture != "soft":
            raise ValueError("`edge_fraction` needs `aperture: soft`. Set that, or remove it.")
        for key, seconds in (("duration", self.duration_seconds), ("gap", self.gap_seconds)):
            if seconds > MAX_DURATION:
                raise ValueError(
                    f"`{key}` is {seconds:g}, over the limit of {MAX_DURATION}. Give it in seconds."
                )
        return self

    @model_validator(mode="after")
    def _check_receptive_field(self) -> Self:
        if self.receptive_field and not self.degrees:
            raise ValueError("`receptive_field` needs `degrees`. Give it instead of `size`.")
        field = self.locate_receptive_field()
        if field and not (0 <= field[0] <= 1 and 0 <= field[1] <= 1):
            raise ValueError(
                "the centre of `receptive_field` is outside the stimulus at `position` "
                f"{list(self.position)}. Give both in degrees from the fixation point."
            )
        return self

    def locate_receptive_field(self) -> tuple[float, float, float] | None:
        """Return `receptive_field` in fractions of the stimulus's width, from its top left."""
        if not (self.receptive_field and self.degrees):
            return None
        x, y, sd = (value / self.degrees for value in self.receptive_field)
        centre_x, centre_y = (value / self.degrees for value in self.position)
        return 0.5 + x - centre_x, 0.5 - y + centre_y, sd

    @property
    def duration_seconds(self) -> float:
        return self.duration or DEFAULT_DURATION

    @property
    def gap_seconds(self) -> float:
        return DEFAULT_GAP if self.gap is None else self.gap

    def count_blank_trials(self, image_trial_count: int) -> int:
        """Return the blanks that give `blank_fraction`, plus those that fill the last fixation."""
        trial_count = round(image_trial_count / (1 - self.blank_fraction))
        return trial_count + -trial_count % self.images_per_fixation - image_trial_count

    def count_image_trials(self, trial_count: int) -> int:
        """Return how many of at most `trial_count` trials, in whole fixations, are not blank."""
        usable_count = trial_count - trial_count % self.images_per_fixation
        return floor(round(usable_count * (1 - self.blank_fraction), 6))

    @property
    def image_size(self) -> int:
        """The stimulus width and height in pixels."""
        if self.degrees and self.pixels_per_degree:
            return round(self.degrees * self.pixels_per_degree)
        return self.size or DEFAULT_STIMULUS_SIZE


class Plan(ConfigModel):
    """The choice of one session's stimuli from an image set, within a budget."""

    pool: Name = Field(description="The name of the image set from which stimuli are chosen.")
    fit: Name | None = Field(
        default=None, description="The name of the fit that holds the sessions recorded so far."
    )
    readout: Name | None = Field(
        default=None,
        description="The readout of `fit` that guides the choice of images. By default it is "
        "`factorised`, or the fit's first readout if it has none of that name.",
    )
    strategy: Strategy = Field(  # type: ignore[assignment]
        default=None,
        validate_default=True,
        description="How the images are selected and transformed. With a `fit`, the default is "
        f"`optimal`, which chooses among {GUIDED_STRATEGY['candidates']:,} candidates. Without "
        "one, it is `normal`, which takes random images unchanged.",
    )
    backbone: BackboneChoice = Field(
        default=AUTO,
        description="The network and layers whose features the strategy `optimal` uses if the plan "
        "has no `fit`. With `auto`, they are those of a default fit.",
    )
    exciting_images: ExcitingImages | None = Field(
        default=None,
        description="The settings for including the images that `fit` predicts to excite chosen "
        "neurons most. These images count towards the budget.",
    )
    images: int | None = Field(
        default=None,
        ge=1,
        le=MAX_STIMULI,
        description="The budget, as a number of different images. It includes the test images, and "
        "any that are shown again because an earlier session missed them.",
    )
    trials: int | None = Field(
        default=None,
        ge=1,
        le=MAX_TRIALS,
        description="The budget, as a number of trials, instead of `images`. It includes blank "
        "trials, the test images, and any that are shown again because an earlier session missed "
        "them.",
    )
    repeats: Repeats = Field(default=1, description="The number of trials of each image.")
    test_images: NonNegativeInt | None = Field(
        default=None,
        description="The number of images that no fit trains on, so that they can score it. By "
        "default the first plan spends about a tenth of its budget on them, and later plans repeat "
        "the same ones.",
    )
    test_repeats: Repeats | None = Field(
        default=None,
        description="The number of trials of each test image, by default `repeats` but at least "
        f"{DEFAULT_TEST_REPEATS}.",
    )
    rig: Rig = Field(default=Rig(), description="The display for which stimuli are written.")

    @field_validator("strategy", mode="before")
    @classmethod
    def _choose_default_strategy(cls, value: Any, info: ValidationInfo) -> Any:
        if value is not None:
            return value
        return GUIDED_STRATEGY if info.data.get("fit") else "normal"

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if (self.images is None) == (self.trials is None):
            raise ValueError("give a budget in either `images` or `trials`.")
        trial_count = self.stimulus_count * self.repeats
        trial_count += self.rig.count_blank_trials(trial_count)
        if self.stimulus_count > MAX_STIMULI or trial_count > MAX_TRIALS:
            raise ValueError(
                f"the budget is {self.stimulus_count:,} images in {trial_count:,} trials. Reduce "
                f"it to at most {MAX_STIMULI:,} images and {MAX_TRIALS:,} trials."
            )
        return self

    @model_validator(mode="after")
    def _check_strategy(self) -> Self:
        if self.strategy.needs_model and not self.fit:
            raise ValueError(
                f"the strategy {self.strategy.name} needs a `fit`. For the first session, use "
                "optimal, normal or gaudy."
            )
        if self.exciting_images:
            if not self.fit:
                raise ValueError("`exciting_images` needs a `fit`. Add one, or remove that key.")
            self.exciting_images.check_background(self.rig.background)
        if self.strategy.repeats:
            raise ValueError("give `repeats` to the plan, not to its strategy.")
        return self

    @property
    def stimulus_count(self) -> int:
        """The budget in images, if every image has `repeats` trials."""
        return self.images or self._image_trial_count // self.repeats

    @property
    def _image_trial_count(self) -> int:
        return self.rig.count_image_trials(self.trials or 0)

    def count_default_test_images(self) -> int:
        """Return the size of a first plan's test set: a tenth of the budget, in its own unit.

        Extra test repeats do not reduce it below `MIN_TEST_IMAGES`.
        """
        image_count = round(DEFAULT_TEST_FRACTION * self.stimulus_count)
        if self.images or self.test_repeats or self.repeats >= DEFAULT_TEST_REPEATS:
            return image_count
        reduced_count = round(image_count * self.repeats / DEFAULT_TEST_REPEATS)
        return max(reduced_count, min(image_count, MIN_TEST_IMAGES))

    def count_test_repeats(self, test_images: int) -> int:
        """Return the trials of each test image. The default takes at most half of `trials`."""
        default = DEFAULT_TEST_REPEATS
        if self.trials and test_images:
            default = min(default, self._image_trial_count // (2 * test_images))
        return self.test_repeats or max(self.repeats, default)

    def count_training_images(self, test_images: int) -> int:
        """Return the number of images that the budget allows besides `test_images` test images."""
        if self.images:
            return self.images - test_images
        test_trial_count = test_images * self.count_test_repeats(test_images)
        return (self._image_trial_count - test_trial_count) // self.repeats
