"""Device and precision selection, cuDNN flags and CPU thread pools."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.backends import cudnn

from cortexfit.errors import InputError


@dataclass(frozen=True)
class DeviceConfig:
    """A torch device type ("cpu", "cuda" or "mps") and a precision ("float32" or "bfloat16")."""

    device: str = "cpu"
    precision: str = "float32"

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> "DeviceConfig":
        """Resolve "auto" values for this machine, without changing any process-wide state.

        Parameters
        ----------
        device
            "auto" selects the first available of "cuda", "mps" and "cpu".
        precision
            "auto" selects "bfloat16" if the device supports it natively, and otherwise "float32".

        Raises
        ------
        InputError
            If `device` is not available.
        """
        availability = {
            "cuda": torch.cuda.is_available(),
            "mps": torch.backends.mps.is_available(),
            "cpu": True,
        }
        if device == "auto":
            device = next(name for name, is_available in availability.items() if is_available)
        elif not availability[device]:
            raise InputError(f"This machine has no {device} device. Set `device: auto`.")
        if precision == "auto":
            precision = "bfloat16" if _has_native_bfloat16(device) else "float32"
        return cls(device, precision)

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.precision)

    def autocast(self) -> AbstractContextManager[object]:
        """Return an autocast context, which is disabled unless the precision is bfloat16."""
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bfloat16")

    def to_tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """Convert `array` to a tensor of `dtype` on this device."""
        source = torch.as_tensor(array)
        if self.device == "cpu" and source.dtype == torch.float16 and dtype == torch.bfloat16:
            return _convert_float16_to_bfloat16(source)
        return source.to(self.device, dtype)


def configure_cudnn() -> None:
    """Make cuDNN exact in float32 and deterministic for the rest of this process.

    By default, cuDNN rounds float32 to a 10-bit mantissa (TF32) and may change the summation order
    between calls. Call this only in job processes; library code uses `use_exact_cudnn`.
    """
    cudnn.allow_tf32 = False
    cudnn.deterministic = True


@contextmanager
def use_exact_cudnn() -> Iterator[None]:
    """Set the flags of `configure_cudnn`, and restore their previous values on exit.

    The flags are process-wide, so they also apply to other threads while the context is active.
    """
    with ExitStack() as overrides:
        overrides.enter_context(_override_attribute(cudnn, "deterministic", True))
        try:
            overrides.enter_context(_override_attribute(cudnn, "allow_tf32", False))
        except RuntimeError:
            # Reading `allow_tf32` raises if the caller has set a per-operator `fp32_precision`.
            conv_flags = cudnn.conv  # type: ignore[attr-defined]
            overrides.enter_context(_override_attribute(conv_flags, "fp32_precision", "ieee"))
        yield


@contextmanager
def create_thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool with one worker per torch thread, with torch and BLAS single-threaded in each.

    Code that alternates between torch and NumPy otherwise has two thread pools busy-waiting against
    each other, and runs slower on many cores than on one.
    """
    thread_count = torch.get_num_threads()
    try:
        with (
            threadpool_limits(1, "blas"),
            ThreadPoolExecutor(
                thread_count, initializer=torch.set_num_threads, initargs=(1,)
            ) as pool,
        ):
            yield pool
    finally:
        torch.set_num_threads(thread_count)


@contextmanager
def _override_attribute(owner: object, name: str, value: object) -> Iterator[None]:
    previous_value = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, previous_value)


def _has_native_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _convert_float16_to_bfloat16(source: torch.Tensor) -> torch.Tensor:
    """Convert through float32, which is three times as fast on a CPU as the direct conversion."""
    converted = torch.empty_like(source, dtype=torch.bfloat16)
    # One row at a time, so that the float32 intermediate fits in the CPU cache.
    for converted_row, source_row in zip(converted, source, strict=True):
        converted_row.copy_(source_row.float())
    return converted
