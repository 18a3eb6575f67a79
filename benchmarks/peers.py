"""Time each component against a peer library, at a small size and at ten times that size.

The `strategies` group requires `pip install --no-deps bmdal_reg dill`.
"""

import argparse
import warnings
from importlib import import_module

from timing import time_fastest_call, use_temporary_directory

from cortexfit.workflow.process_setup import configure_process

GROUPS = ("images", "readers", "networks", "readouts", "strategies", "statistics")
SIZE_FACTORS = (1, 10)


def time_group(group, factor):
    module = import_module(f"peer_cases.{group}")
    with use_temporary_directory():
        for name, run_peer, run_cortexfit in module.generate_cases(factor):
            peer_seconds = time_fastest_call(run_peer)
            seconds = time_fastest_call(run_cortexfit)
            print(
                f"{group:10} x{factor:<2} {name:44} peer {peer_seconds:7.3f} s  "
                f"cortexfit {seconds:7.3f} s {peer_seconds / seconds:6.1f}x",
                flush=True,
            )


def main():
    configure_process()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; the default is all")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    for group in options.groups or GROUPS:
        for factor in SIZE_FACTORS:
            time_group(group, factor)


if __name__ == "__main__":
    main()
