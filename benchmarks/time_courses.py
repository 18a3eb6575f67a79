"""Measure the false-positive rate of time courses on noise, and the CPU time of 200 time points."""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from timing import measure_cpu_seconds, use_temporary_directory

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers.images import write_images
from helpers.time_courses import (
    LAYER_CELLS,
    compute_time_courses,
    create_cell_rdms,
    create_noise_rdms,
)

STIMULUS_COUNT = 92
SUBJECT_COUNT = 15
# The subject count, and the layers' cells. A layer of one cell involves no selection.
NOISE_CONDITIONS = {
    "6 subjects, 6 cells per layer": (6, LAYER_CELLS),
    "1 subject, 6 cells per layer": (1, LAYER_CELLS),
    "6 subjects, 1 cell per layer": (6, LAYER_CELLS[:, :1]),
}


def measure_false_positives(dataset_count):
    """Print the fraction of datasets (40 stimuli, 30 time points) with any significant cluster."""
    for name, (subject_count, layer_cells) in NOISE_CONDITIONS.items():
        positive_count = 0
        for seed in range(dataset_count):
            rng = np.random.default_rng([seed, subject_count, layer_cells.size])
            cell_rdms = create_cell_rdms(rng, 40)
            subject_rdms = create_noise_rdms(rng, subject_count, 30, 40)
            courses, _ = compute_time_courses(
                cell_rdms, subject_rdms, seed, layer_cells, bootstraps=199
            )
            positive_count += int(courses.p_values.min() < 0.05)
        low, high = binomtest(positive_count, dataset_count).proportion_ci()
        print(f"{name}: {positive_count / dataset_count:.1%} [{low:.1%}, {high:.1%}]", flush=True)


def measure_cost(network):
    """Print the CPU time of a whole run, from an empty cache and then for new brain data."""
    search = {
        "datasets": {"main": {"images": "stimuli", "targets": {"MEG": "meg.npy"}}},
        "networks": [network],
        "scale": 1,
        "noise": "none",
    }
    config = {"images": {"stimuli": "stimuli"}, "searches": {"meg": search}}
    rng = np.random.default_rng(0)
    pair_count = STIMULUS_COUNT * (STIMULUS_COUNT - 1) // 2
    for time_count in (1, 200):
        with use_temporary_directory():
            write_images(Path("stimuli"), STIMULUS_COUNT)
            for cache_state in ("empty cache", "cached model RDMs"):
                np.save("meg.npy", rng.random((SUBJECT_COUNT, time_count, pair_count)))
                seconds = measure_cpu_seconds(config)
                print(f"{time_count} time points, {cache_state}: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["noise", "cost"])
    parser.add_argument("--datasets", type=int, default=300, help="for each condition of noise")
    parser.add_argument("--network", default="resnet18.a1_in1k")
    arguments = parser.parse_args()
    if arguments.measure == "noise":
        measure_false_positives(arguments.datasets)
    else:
        measure_cost(arguments.network)
