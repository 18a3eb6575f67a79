"""Validation and construction of the readout that a config names."""

import inspect
from collections.abc import Mapping
from functools import wraps
from typing import Any

from pydantic import ValidationError, validate_call

from cortexfit.config.readouts import ReadoutConfig
from cortexfit.errors import InputError, suggest_names
from cortexfit.readouts.base import Readout, set_torch_seed


def build_readout(
    config: ReadoutConfig,
    feature_shape: tuple[int, ...],
    neuron_count: int,
    seed: int,
    **default_options: Any,
) -> Readout:
    """Construct an untrained readout. Its constructor's annotations are the schema of its options.

    Parameters
    ----------
    config : ReadoutConfig
    feature_shape : (height, width, channels)
    neuron_count : int
    seed : int
        Seeds the initial weights.
    **default_options
        Constructor options that apply unless `config.options` sets them.

    Raises
    ------
    InputError
        If the class is not a Readout, or an option is unknown, missing or invalid.
    """
    readout_class = _load_readout_class(config)
    options = default_options | config.options
    readout = readout_class.__new__(readout_class)
    try:
        with set_torch_seed(seed):
            validate_call(readout_class.__init__)(readout, feature_shape, neuron_count, **options)
    except ValidationError as error:
        raise InputError(_format_option_error(config, readout_class, error.errors()[0])) from None
    return readout


def validate_readout_options(config: ReadoutConfig) -> None:
    """Check `config` as `build_readout` does, without running the constructor's body.

    Raises
    ------
    InputError
        If the class is not a Readout, or an option is unknown, missing or invalid.
    """
    readout_class = _load_readout_class(config)

    @wraps(readout_class.__init__)
    def skip_constructor(*args: Any, **kwargs: Any) -> None:
        """Do nothing. `wraps` gives this function the constructor's signature."""

    try:
        # None is the placeholder for `self`, the feature shape and the neuron count.
        validate_call(skip_constructor)(None, None, None, **config.options)
    except ValidationError as error:
        for details in error.errors():
            if not _is_placeholder_error(details):
                raise InputError(_format_option_error(config, readout_class, details)) from None


def _load_readout_class(config: ReadoutConfig) -> type[Readout]:
    readout_class = config.code.load()
    if not (isinstance(readout_class, type) and issubclass(readout_class, Readout)):
        raise InputError(f"The readout {config.type} must be a subclass of cortexfit.Readout.")
    return readout_class


def _is_placeholder_error(details: Mapping[str, Any]) -> bool:
    """Return whether pydantic's error `details` reject the value of a positional argument."""
    is_positional = isinstance(details["loc"][0], int)
    return is_positional and details["type"] != "unexpected_positional_argument"


def _format_option_error(
    config: ReadoutConfig, readout_class: type[Readout], details: Mapping[str, Any]
) -> str:
    """Format pydantic's error `details` as a message that names the option and the readout."""
    option = details["loc"][0]
    if details["type"] == "unexpected_positional_argument":
        return (
            f"The constructor of the readout {config.name} has too few positional parameters. "
            "Define it as __init__(self, feature_shape, neurons, **options)."
        )
    if details["type"] == "unexpected_keyword_argument":
        # The first two parameters are the feature shape and the neuron count.
        option_names = list(inspect.signature(readout_class).parameters)[2:]
        cause = f"there is no such option. {suggest_names(option, option_names)}"
    elif details["type"].startswith("missing"):
        cause = f"{details['msg']}. Add it to `options`."
    else:
        cause = f"{details['msg']}, not {details['input']!r:.60}."
    return f"Option {option!r} of the readout {config.name}: {cause}"
