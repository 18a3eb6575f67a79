"""Process-wide tuning, for processes that cortexfit starts. The Python API never applies it."""

import atexit
import ctypes
import gc
import os
import platform
import sys

# The parameter numbers of glibc's mallopt.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def configure_process() -> None:
    """Reduce page faults and garbage collection. Call it before importing torch."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Full collections of torch's and timm's objects take seconds, on import and again on exit.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        # glibc otherwise returns each activation to the kernel, which can double a forward pass.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 512 * 2**20)


def limit_threads(thread_count: int) -> None:
    """Limit the numerical libraries that are loaded, and those that will be."""
    from threadpoolctl import threadpool_limits

    limits = dict.fromkeys(THREAD_COUNT_VARIABLES, str(thread_count))
    if limits.items() <= os.environ.items():
        return  # The libraries have these limits already, and finding them takes 20 ms.
    os.environ.update(limits)
    threadpool_limits(thread_count)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(thread_count)
