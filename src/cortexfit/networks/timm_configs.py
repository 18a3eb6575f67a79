"""The config.json that timm saves beside a model's weights, in a directory or on the hub."""

from pathlib import Path
from typing import Any, TypedDict

import timm

from cortexfit.config.networks import TIMM_CONFIG_FILE, TIMM_WEIGHTS_FILES
from cortexfit.io.read_errors import wrap_read_errors
from cortexfit.networks.download_logs import wrap_download_errors
from cortexfit.storage.atomic import read_json

_PRETRAINED_CFG_KEYS = ("mean", "std", "input_size", "fixed_input_size", "num_classes")


class TimmConfig(TypedDict):
    """The arguments with which `timm.create_model` rebuilds a saved model offline."""

    architecture: str
    model_args: dict[str, Any]
    pretrained_cfg: dict[str, Any]


def read_timm_config(checkpoint_file: Path) -> TimmConfig | None:
    """Return the config that timm saved with `checkpoint_file`, or None if there is none."""
    config_file = checkpoint_file.with_name(TIMM_CONFIG_FILE)
    if checkpoint_file.name not in TIMM_WEIGHTS_FILES or not config_file.is_file():
        return None
    with wrap_read_errors(config_file, "Replace or remove it."):
        content = read_json(config_file)
        if "architecture" not in content:  # another library's file
            return None
        # Older timm releases write the keys of `pretrained_cfg` at the top level.
        pretrained_cfg = content.get("pretrained_cfg", {}) | content
        return _create_config(content["architecture"], content.get("model_args"), pretrained_cfg)


def download_timm_config(name: str) -> TimmConfig:
    """Download the config of the model `name`, which has the form `hf-hub:OWNER/MODEL`."""
    remedy = (
        "Check the name and run with an internet connection, or set `checkpoint` to a local copy "
        "of the model's directory."
    )
    repository = name.partition(":")[2]
    with wrap_download_errors(f"the {TIMM_CONFIG_FILE} of {name}", remedy):
        pretrained_cfg, architecture, model_args = timm.models.load_model_config_from_hf(repository)
    return _create_config(architecture, model_args, pretrained_cfg)


def _create_config(
    architecture: str, model_args: dict[str, Any] | None, pretrained_cfg: dict[str, Any]
) -> TimmConfig:
    return {
        "architecture": architecture,
        "model_args": model_args or {},
        "pretrained_cfg": {
            key: pretrained_cfg[key]
            for key in _PRETRAINED_CFG_KEYS
            if pretrained_cfg.get(key) is not None
        },
    }
