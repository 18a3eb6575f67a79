from functools import partial
from uuid import uuid4

import pytest
import torch

from cortexfit import InputError
from cortexfit.config.base import parse_config
from cortexfit.config.readouts import ReadoutConfig
from cortexfit.config.registry import READOUTS
from cortexfit.readouts.building import build_readout, validate_readout_options

PLUGIN_SOURCE = """
from __future__ import annotations

from pydantic import PositiveInt

from cortexfit import Readout


class NotReadout:
    pass


class RaisingReadout(Readout):
    def __init__(self, feature_shape: tuple[int, int, int], neurons: int, rank: PositiveInt):
        raise RuntimeError("the constructor ran")


class OpenOptionsReadout(Readout):
    def __init__(self, feature_shape, neurons, **options):
        super().__init__()


class ShortSignatureReadout(Readout):
    def __init__(self, feature_shape):
        super().__init__()
"""

build_small_readout = partial(build_readout, feature_shape=(3, 3, 4), neuron_count=2, seed=0)


@pytest.fixture
def plugin_module(project, monkeypatch):
    """The name of a user's module in the working directory, which no other test has imported."""
    name = f"plugin_{uuid4().hex}"
    (project / f"{name}.py").write_text(PLUGIN_SOURCE)
    monkeypatch.syspath_prepend(project)
    return name


def create_config(readout_type, **options):
    return parse_config(ReadoutConfig, {"type": readout_type, "options": options})


def assert_both_reject(config, pattern):
    """Assert that validation and construction raise the same one-line message."""
    with pytest.raises(InputError, match=pattern) as validation_error:
        validate_readout_options(config)
    with pytest.raises(InputError) as build_error:
        build_small_readout(config)
    assert str(validation_error.value) == str(build_error.value)
    assert "\n" not in str(build_error.value)


@pytest.mark.parametrize("readout_type", READOUTS)
def test_built_in_readouts_pass_validation(readout_type):
    validate_readout_options(create_config(readout_type))


@pytest.mark.parametrize(
    ("readout_type", "options", "pattern"),
    [
        ("paper_relu", {"with": 3}, "Option 'with' of the readout paper_relu.*mean 'width'"),
        ("ridge", {"penalty": 3}, "Option 'penalty'.*no such option"),
        ("factorised", {"width": 0}, "Option 'width'.*greater than 0, not 0"),
        ("factorised", {"loss": "huber"}, "Option 'loss'.*'poisson', not 'huber'"),
        ("paper_ensemble", {"members": 101}, "Option 'members'.*100, not 101"),
        ("ridge", {"neurons": 3}, "Option 'neurons'"),
    ],
)
def test_unknown_or_invalid_option_is_rejected(readout_type, options, pattern):
    assert_both_reject(create_config(readout_type, **options), pattern)


@pytest.mark.parametrize(
    ("class_name", "options", "pattern"),
    [
        ("NotReadout", {}, "must be a subclass of cortexfit.Readout"),
        ("RaisingReadout", {}, "Option 'rank'.*Missing"),
        ("RaisingReadout", {"rank": -1}, "Option 'rank'.*not -1"),
        ("ShortSignatureReadout", {}, "too few positional parameters"),
    ],
)
def test_invalid_plugin_is_rejected(plugin_module, class_name, options, pattern):
    assert_both_reject(create_config(f"{plugin_module}:{class_name}", **options), pattern)


def test_validation_does_not_run_constructor(plugin_module):
    config = create_config(f"{plugin_module}:RaisingReadout", rank=2)
    validate_readout_options(config)
    with pytest.raises(RuntimeError, match="the constructor ran"):
        build_small_readout(config)


def test_variadic_constructor_accepts_any_option(plugin_module):
    validate_readout_options(create_config(f"{plugin_module}:OpenOptionsReadout", anything=1))


def test_config_options_override_default_options():
    readout = build_small_readout(create_config("glm", activation="relu"), activation="sigmoid")
    assert isinstance(readout.activation, torch.nn.ReLU)
