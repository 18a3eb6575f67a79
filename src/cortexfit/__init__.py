"""Match networks to visual cortex, and fit neurons from the fewest images."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each public name is imported on first use, so that `--help` and Snakemake never wait for torch.
_PUBLIC_NAMES = {
    "FactorisedRegressor": "readouts.estimators:FactorisedRegressor",
    "Gaudy": "images.augmentation:Gaudy",
    "InputError": "errors:InputError",
    "Readout": "readouts.base:Readout",
    "RidgeRegressor": "readouts.estimators:RidgeRegressor",
    "extract_features": "features.in_memory:extract_features",
    "gaudy": "images.transforms:make_gaudy",
    "load_model": "readouts.fitted_model:load_model",
    "predict": "api:predict",
    "run": "api:run",
}
__all__ = list(_PUBLIC_NAMES)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC_NAMES:
        raise AttributeError(f"module 'cortexfit' has no attribute {name!r}")
    module, _, attribute = _PUBLIC_NAMES[name].partition(":")
    return getattr(import_module(f"cortexfit.{module}"), attribute)
