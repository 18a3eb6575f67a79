"""Progress bars that are hidden for short loops and update rarely in a log file."""

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

DELAY_SECONDS = 5
TERMINAL_INTERVAL_SECONDS = 1
LOG_INTERVAL_SECONDS = 30
# Set in a job whose stderr is a pipe that Snakemake copies to a terminal.
TERMINAL_VARIABLE = "CORTEXFIT_STDERR_IS_TERMINAL"


def report_progress(
    items: Iterable[T], label: str, unit: str, total: int | None = None
) -> Iterable[T]:
    """Iterate over `items`, with a progress bar on stderr after `DELAY_SECONDS`.

    Parameters
    ----------
    items : iterable
        The items to yield.
    label : str
        The text before the bar.
    unit : str
        The singular noun for one item, such as "image".
    total : int, optional
        The number of items, if `items` has no length.

    Returns
    -------
    iterable
        The same items.
    """
    is_terminal = sys.stderr.isatty() or TERMINAL_VARIABLE in os.environ
    interval = TERMINAL_INTERVAL_SECONDS if is_terminal else LOG_INTERVAL_SECONDS
    return tqdm(
        items,
        desc=label,
        total=total,
        unit=unit,
        delay=DELAY_SECONDS,
        mininterval=interval,
        leave=False,
    )
