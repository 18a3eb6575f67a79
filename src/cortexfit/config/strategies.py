"""Strategies: how the images of a session are selected and transformed."""

from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from cortexfit.config.base import (
    ConfigModel,
    Name,
    UniqueList,
    create_sweep_validator,
    normalise_choice,
    validate_choice,
)
from cortexfit.config.code import FunctionConfig
from cortexfit.config.paths import convert_to_string
from cortexfit.config.registry import SELECTORS, TRANSFORMS
from cortexfit.config.stimuli import NORMAL, Fraction, Transform

PAPER_SELECTORS = ("disagreement", "coreset", "synthesis")
ENSEMBLE_SELECTORS = ("disagreement", "synthesis")
DEFAULT_CANDIDATE_COUNT = 80_000


class Selector(FunctionConfig):
    """A function that selects images from candidates, with its options."""

    registry = SELECTORS
    kind = "selector"


class GeneratorConfig(ConfigModel):
    """The image generator that the `synthesis` selector uses."""

    width: int = Field(
        default=128,
        ge=16,
        le=2048,
        description="The number of channels in the generator's first layer.",
    )
    steps: PositiveInt = Field(default=1000, description="The number of training steps.")
    images: int = Field(default=2000, ge=8, description="The number of training images.")


class Strategy(ConfigModel):
    """A transform or a selector for part of a session. The other images are random and normal.

    The short form is the name of a transform or a selector, or a transform's `module:callable`.
    """

    name: Name = Field(
        description="The label in results, by default the name of the selector or transform."
    )
    transform: Transform = Field(
        default=NORMAL, description="The transform applied to the strategy's images."
    )
    share: Fraction | None = Field(
        default=None,
        description="The fraction of each session's images that is transformed or selected. The "
        "other images are random and unchanged.",
    )
    select: Selector | None = Field(
        default=None, description="The selector that chooses images, instead of random sampling."
    )
    pool: UniqueList[Transform] | None = Field(
        default=None,
        description="Several transforms, instead of `transform`. The selector chooses among the "
        "versions of each image that they produce.",
    )
    candidates: int | None = Field(
        default=None,
        ge=1,
        le=500_000,
        description="The maximum number of candidates that the selector considers, "
        f"{DEFAULT_CANDIDATE_COUNT:,} by default.",
    )
    generator: GeneratorConfig | None = Field(
        default=None, description="The image generator of `select: synthesis`."
    )
    repeats: int | None = Field(
        default=None,
        ge=1,
        le=100,
        description="The number of trials of each image in a simulation. A session keeps its "
        "number of trials, so it has fewer different images.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"name": value if ":" in value else normalise_choice(value)}
        if not isinstance(value, dict):
            return value
        fields = dict(value)
        function = fields.get("select") or fields.get("transform")
        if function is None:
            function = convert_to_string(fields.get("name", ""))
            if ":" not in function:
                validate_choice(function, [*TRANSFORMS, *SELECTORS], "strategy")
            key = "select" if normalise_choice(function) in SELECTORS else "transform"
            fields[key] = function
        function_name = function.get("name") if isinstance(function, dict) else function
        name = str(fields.get("name") or function_name)
        return fields | {"name": name.rpartition(":")[2]}

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if (self.pool or self.candidates) and not self.select:
            raise ValueError("`pool` and `candidates` need a `select`, such as lcmd.")
        if self.pool and (self.transform != NORMAL or self.is_synthesis):
            raise ValueError(
                "`pool` cannot be combined with `transform` or `select: synthesis`. Keep one."
            )
        if self.generator and not self.is_synthesis:
            raise ValueError("`generator` applies only to `select: synthesis`. Remove it.")
        return self

    @property
    def transforms(self) -> list[Transform]:
        """Every transform that the strategy's images can have."""
        return self.pool or [self.transform]

    @property
    def selector(self) -> str:
        """The selector's name, or "random"."""
        return self.select.name if self.select else "random"

    @property
    def generator_config(self) -> GeneratorConfig:
        """`generator`, or the default settings if it is not given."""
        return self.generator or GeneratorConfig()

    @property
    def is_synthesis(self) -> bool:
        return self.selector == "synthesis"

    @property
    def needs_model(self) -> bool:
        """Whether its selector needs a fitted model, and so cannot choose the first session."""
        return self.selector not in ("random", "optimal")

    def resolve_share(self, share: float | None, paper_share: float = 0.5) -> "Strategy":
        """Return a copy whose `share` is not None.

        Parameters
        ----------
        share : float or None
            The study's `share`, which applies if the strategy has none.
        paper_share : float
            The default for transforms and for the paper's selectors. That of other selectors is 1.

        Returns
        -------
        Strategy
            Its `share` is 0 if it neither transforms nor selects.
        """
        if self.transform == NORMAL and not self.select:
            resolved_share = 0.0
        elif self.share is not None:
            resolved_share = self.share
        elif share is not None:
            resolved_share = share
        elif self.selector in ("random", *PAPER_SELECTORS):
            resolved_share = paper_share
        else:
            resolved_share = 1.0
        return self.model_copy(update={"share": resolved_share})

    def count_strategy_images(self, images: int) -> int:
        """Return how many of a session's `images` are transformed or selected."""
        return round((self.share or 0) * images)


def _expand_sweep(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Expand `{transform: NAME, vary: {OPTION: LEVELS}}`, where OPTION may also be `share`."""
    common_fields = dict(entry)
    sweep = common_fields.pop("vary")
    transform_name = entry.get("transform")
    option, levels = None, None
    if isinstance(sweep, dict) and len(sweep) == 1:
        [(option, levels)] = sweep.items()
    if not (isinstance(levels, list) and levels and isinstance(transform_name, str)):
        raise ValueError(
            "`vary` needs a transform's name and one option with a list of levels, like "
            "{transform: contrast, vary: {factor: [2, 4]}}."
        )

    strategies = []
    for level in levels:
        strategy = common_fields | {"name": f"{entry.get('name', transform_name)}_{level}"}
        if option == "share":
            strategy["share"] = level
        else:
            strategy["transform"] = {"name": transform_name, option: level}
        strategies.append(strategy)
    return strategies


Strategies = Annotated[UniqueList[Strategy], create_sweep_validator(_expand_sweep)]
