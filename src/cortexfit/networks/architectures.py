"""Construction of a network's architecture from its name or from a user's builder."""

from typing import Any

import timm
import torchvision
from torch import nn

from cortexfit.config.compact_v4 import NAME as COMPACT_V4
from cortexfit.config.networks import HUB_PREFIXES, NetworkConfig
from cortexfit.errors import InputError, suggest_names
from cortexfit.networks import baselines, compact_v4, cornet
from cortexfit.networks.timm_configs import TimmConfig, download_timm_config

BUILDERS = cornet.BUILDERS | baselines.BUILDERS | {COMPACT_V4: compact_v4.build_compact_v4}
TORCHVISION_PREFIX = "torchvision/"
IMAGENET_PREPROCESSING = {
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
    "input_size": (224,),
}

# Inception networks rescale their input, but torchvision enables that only with its own weights.
_INCEPTION_OPTIONS = {"transform_input": True, "aux_logits": False, "init_weights": False}
_TORCHVISION_OPTIONS: dict[str, dict[str, Any]] = {
    "googlenet": _INCEPTION_OPTIONS,
    "inception_v3": _INCEPTION_OPTIONS,
    "vit_h_14": {"image_size": 518},
}


def build_architecture(
    config: NetworkConfig, timm_config: TimmConfig | None = None
) -> tuple[nn.Module, dict[str, Any]]:
    """Build the module that `config` names, without downloading weights.

    Parameters
    ----------
    config
        The network's name or builder.
    timm_config
        The config that was saved with the weights. It sets the preprocessing, and the constructor's
        arguments if `config` names its architecture. An `hf-hub:` model's is downloaded if None.

    Returns
    -------
    module
        The network, with random weights unless a user's builder loads its own.
    preprocessing
        The default `mean`, `std` and `input_size` (a sequence that ends with the image width).

    Raises
    ------
    InputError
        If the name is unknown, or the builder does not return a module.
    """
    name = config.network
    if config.builder:
        builder = config.builder.load()
        module = builder()
        if not isinstance(module, nn.Module):
            raise InputError(f"{name} returned a {type(module).__name__}. Return a torch module.")
        preprocessing = _get_preprocessing(module)
    elif name in BUILDERS:
        module = BUILDERS[name]()
        preprocessing = compact_v4.PREPROCESSING if name == COMPACT_V4 else IMAGENET_PREPROCESSING
    elif torchvision_name := resolve_torchvision_name(name):
        module, preprocessing = _build_torchvision_model(torchvision_name)
    else:
        module = _build_timm_model(name, timm_config)
        preprocessing = _get_preprocessing(module)
    if timm_config:
        return module, preprocessing | timm_config["pretrained_cfg"]
    return module, preprocessing


def resolve_torchvision_name(name: str) -> str | None:
    """Return torchvision's name for a network, or None. Without the prefix, timm has precedence."""
    if not name.startswith(TORCHVISION_PREFIX) and timm.is_model(name):
        return None
    model_name = name.removeprefix(TORCHVISION_PREFIX)
    classifier_names = torchvision.models.list_models(torchvision.models)
    return model_name if model_name in classifier_names else None


def get_torchvision_weights(model_name: str) -> Any:
    """Return the `WeightsEnum` member of a torchvision model's default weights."""
    return torchvision.models.get_model_weights(model_name)["DEFAULT"]


def _get_preprocessing(module: nn.Module) -> dict[str, Any]:
    """Return the preprocessing that a timm model declares, with ImageNet's as the default."""
    return IMAGENET_PREPROCESSING | getattr(module, "pretrained_cfg", {})


def _build_torchvision_model(model_name: str) -> tuple[nn.Module, dict[str, Any]]:
    transform = get_torchvision_weights(model_name).transforms()
    module = torchvision.models.get_model(model_name, **_TORCHVISION_OPTIONS.get(model_name, {}))
    return module, {"mean": transform.mean, "std": transform.std, "input_size": transform.crop_size}


def _build_timm_model(name: str, timm_config: TimmConfig | None) -> nn.Module:
    if name.startswith(HUB_PREFIXES):
        return _build_saved_timm_model(name, timm_config or download_timm_config(name))
    if timm_config and timm_config["architecture"] == name.split(".")[0]:
        return _build_saved_timm_model(name, timm_config)
    if not timm.is_model(name):
        known_names = [*timm.list_pretrained(), *torchvision.models.list_models(), *BUILDERS]
        raise InputError(f"There is no network {name!r}. {suggest_names(name, known_names)}")
    options = _get_timm_options(name)
    try:
        return timm.create_model(name, **options)
    except (RuntimeError, OSError) as error:
        architecture = name.split(".")[0]
        suggestion = suggest_names(name, timm.list_pretrained(f"{architecture}.*"))
        raise InputError(f"Cannot build {name!r}: {error} {suggestion}") from error


def _build_saved_timm_model(name: str, timm_config: TimmConfig) -> nn.Module:
    architecture = timm_config["architecture"]
    try:
        # The explicit defaults reject `model_args` that would load weights from elsewhere.
        return timm.create_model(
            architecture,
            pretrained=False,
            checkpoint_path=None,
            pretrained_cfg=dict(timm_config["pretrained_cfg"]),
            **(timm_config["model_args"] | _get_timm_options(architecture)),
        )
    except (RuntimeError, TypeError, ValueError, AssertionError) as error:
        raise InputError(
            f"Cannot build {name!r} from its config.json: {error}. Check that file, or upgrade "
            "timm."
        ) from error


def _get_timm_options(name: str) -> dict[str, Any]:
    """Return the options that let a timm transformer accept any image size."""
    if not timm.is_model(name):
        return {}
    family = timm.models.model_entrypoint(name).__module__
    if family.endswith((".vision_transformer", ".deit", ".eva")):
        return {"dynamic_img_size": True}
    if family.endswith(".swin_transformer"):
        return {"strict_img_size": False}
    return {}
