"""Temporary forward hooks that count each module's calls."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import nn


@contextmanager
def register_hooks(
    network: nn.Module, module_names: Iterable[str], callback: Callable[[str, int, Any, Any], None]
) -> Iterator[None]:
    """Call `callback` after each forward call of the named submodules, until the context exits.

    Parameters
    ----------
    network
        The root module.
    module_names
        Dotted names of submodules of `network`.
    callback
        Called as `callback(module_name, call_index, inputs, output)`. `call_index` counts from 0
        for each module.
    """
    call_counts: Counter[str] = Counter()

    def handle_call(module_name: str, _module: nn.Module, inputs: Any, output: Any) -> None:
        call_index = call_counts[module_name]
        call_counts[module_name] += 1
        callback(module_name, call_index, inputs, output)

    with ExitStack() as handles:
        for module_name in module_names:
            module = network.get_submodule(module_name)
            handles.enter_context(module.register_forward_hook(partial(handle_call, module_name)))
        yield
