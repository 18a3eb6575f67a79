"""Strict propagation of NaN, which traces the outputs that depend on a tensor."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class PropagateNan(TorchFunctionMode):
    """A context in which a torch function with NaN in an argument returns NaN.

    Most functions do so anyway, but fused attention returns zeros for NaN queries or keys.
    """

    def __torch_function__(
        self,
        function: Callable[..., Any],
        _types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        has_nan_input = _has_nan([*args, *kwargs.values()])
        output = function(*args, **kwargs)
        if has_nan_input and not _has_nan(output):
            return _replace_with_nan(output)
        return output


def _has_nan(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(_has_nan(item) for item in value)
    return isinstance(value, torch.Tensor) and bool(value.isnan().any())


def _replace_with_nan(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(_replace_with_nan(item) for item in value)
    if isinstance(value, torch.Tensor) and value.is_floating_point():
        return torch.full_like(value, torch.nan)
    return value
