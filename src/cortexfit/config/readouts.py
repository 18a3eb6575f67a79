"""The choice of a readout and its options."""

from itertools import product
from math import prod
from typing import Annotated, Any

from pydantic import Field, JsonValue, PositiveFloat

from cortexfit.config.base import (
    ConfigModel,
    Name,
    UniqueList,
    create_sweep_validator,
    normalise_choice,
)
from cortexfit.config.code import CodeReference, get_code_reference
from cortexfit.config.paths import convert_to_string
from cortexfit.config.registry import READOUTS

MAX_RIDGE_IMAGES = 20_000
MAX_SWEEP_SIZE = 1000
# The default options of a readout type.
PRESETS: dict[str, dict[str, JsonValue]] = {
    "paper_relu": {"activation": "relu"},
    "paper_sigmoid": {"activation": "sigmoid"},
    "paper_linear": {"activation": "linear"},
    "paper_ensemble": {"members": 25},
}
# The default options of the paper's readouts under `protocol: published`.
PUBLISHED_OPTIONS: dict[str, JsonValue] = {"feature_scale": 1, "batch_norm": "keras"}
# Recorded neurons are noisier than simulated ones. They seldom need a core, and do as well with a
# narrower one.
FACTORISED_FIT_OPTIONS: dict[str, JsonValue] = {"width": 128, "core": "auto", "refine": True}
CORE_OPTIONS = {"width", "depth", "members", "loss", "steps"}


class ReadoutConfig(ConfigModel):
    """A model from features to responses. The short form is the value of `type`."""

    name: Name = Field(description="The readout's label in results, by default its `type`.")
    type: str = Field(
        description="The name of a built-in readout or a `module:callable`, by default `name`."
    )
    code: CodeReference = Field(description="The readout's class, derived from `type`.")
    options: dict[str, JsonValue] = Field(
        default_factory=dict,
        description="The readout's own settings, by name. They are passed to its constructor as "
        "keyword arguments.",
    )
    learning_rate: PositiveFloat | None = Field(
        default=None,
        description="A fixed learning rate for `glm` or a `paper_*` readout in a simulation.",
    )

    @classmethod
    def expand_short_form(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"type": value}
        if not isinstance(value, dict) or "code" in value:
            return value
        raw_type = convert_to_string(value.get("type") or value.get("name", ""))
        readout_type = raw_type if ":" in raw_type else normalise_choice(raw_type)
        options = value.get("options") or {}
        if isinstance(options, dict):
            options = PRESETS.get(readout_type, {}) | options
        return {
            "name": readout_type.rpartition(":")[2],
            **value,
            "type": readout_type,
            "code": get_code_reference(raw_type, READOUTS, "readout"),
            "options": options,
        }

    @property
    def is_paper_network(self) -> bool:
        """Whether it is Cowley & Pillow's readout network, or an ensemble of them."""
        return self.type in PRESETS

    @property
    def is_online(self) -> bool:
        """Whether it is updated by SGD on each session, rather than refitted on all data so far."""
        return self.type == "glm" or self.is_paper_network

    def apply_published_options(self) -> "ReadoutConfig":
        """Return a copy that has the paper's settings wherever `options` sets no other."""
        if not self.is_paper_network:
            return self
        return self.model_copy(update={"options": PUBLISHED_OPTIONS | self.options})


def _expand_sweep(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Expand `vary: {OPTION: LEVELS, ...}`, where an OPTION may also be `learning_rate`."""
    sweep = entry.pop("vary")
    readout_type = entry.get("type") or entry.get("name")
    options = entry.get("options") or {}
    if not (
        isinstance(readout_type, str)
        and isinstance(options, dict)
        and isinstance(sweep, dict)
        and all(isinstance(levels, list) and levels for levels in sweep.values())
    ):
        raise ValueError(
            "`vary` needs a readout's `type` and a list of levels for each option, like "
            "{type: paper_relu, vary: {learning_rate: [0.1, 1], feature_scale: [1, 8]}}."
        )
    combination_count = prod(map(len, sweep.values()))
    if combination_count > MAX_SWEEP_SIZE:
        raise ValueError(
            f"`vary` gives {combination_count:,} readouts, and the limit is {MAX_SWEEP_SIZE:,}. "
            "Use fewer levels."
        )

    prefix = str(entry.get("name") or readout_type.rpartition(":")[2])
    readouts = []
    for levels in product(*sweep.values()):
        varied_options = dict(zip(sweep, levels, strict=True))
        fields: dict[str, Any] = {
            "type": readout_type,
            "name": "_".join([prefix, *map(str, levels)]),
        }
        if "learning_rate" in varied_options:
            fields["learning_rate"] = varied_options.pop("learning_rate")
        readouts.append(entry | fields | {"options": options | varied_options})
    return readouts


Readouts = Annotated[UniqueList[ReadoutConfig], create_sweep_validator(_expand_sweep)]


def apply_fit_options(readout: ReadoutConfig) -> ReadoutConfig:
    """Add the default options for recorded neurons. An option of the core makes it be trained."""
    if readout.type != "factorised":
        return readout
    defaults = dict(FACTORISED_FIT_OPTIONS)
    if CORE_OPTIONS & readout.options.keys():
        defaults["core"] = True
    return readout.model_copy(update={"options": defaults | readout.options})
