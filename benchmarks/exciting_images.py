"""Fit the compact V4 model's noisy responses, and test the fit's exciting images on that model."""

import argparse
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import cortexfit
from cortexfit.config.compact_v4 import NAME, OUTPUT_LAYER, OUTPUT_SESSIONS
from cortexfit.neurons.simulated import add_recorded_noise, estimate_rates

SESSION_SIZE = 1200
REPEAT_COUNT = 4
REFERENCE_COUNT = 2400
MIN_R2 = 0.3


def compute_true_responses(images, options):
    """Return the (n_images, n_neurons) noiseless responses, and the names of the images."""
    outputs = cortexfit.extract_features(images, NAME, OUTPUT_LAYER, checkpoint=options.checkpoint)
    return outputs.values[:, 0, 0, OUTPUT_SESSIONS[options.session]], outputs.image.values


def write_session(options, rng):
    """Write session/ and session.npy. Returns the true responses to all the natural images."""
    files = rng.permutation(sorted(options.photos.iterdir()))
    for directory, count in (("session", SESSION_SIZE), ("natural", REFERENCE_COUNT)):
        Path(directory).mkdir(exist_ok=True)
        for index, file in enumerate(files[:count]):
            shutil.copyfile(file, f"{directory}/{index:05}{file.suffix}")
    natural, _ = compute_true_responses("natural", options)
    z_scores = (natural[:SESSION_SIZE] - natural.mean(0)) / natural.std(0)
    means_file = f"responses_repeat_averaged/responses_{options.session}.npy"
    rates = estimate_rates(np.load(options.v4_directory / means_file))
    trials = [add_recorded_noise(z_scores, rates, 1, rng).T for _ in range(REPEAT_COUNT)]
    np.save("session.npy", np.stack(trials, axis=2))
    return natural


def run_fit(neuron_count):
    """Return the directory of a default fit with an exciting image for every neuron."""
    fit = {
        "sessions": [{"session": "session", "images": "session", "responses": "session.npy"}],
        "readouts": ["factorised"],
        "exciting_images": {"count": neuron_count},
    }
    return cortexfit.run({"fits": {"v4": fit}}, ["fits/v4/exciting_images.png"]) / "fits/v4"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a directory of at least 2,400 photographs")
    parser.add_argument("v4_directory", type=Path, help="the directory of the cowley_v4 dataset")
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--session", choices=OUTPUT_SESSIONS, default="210225")
    parser.add_argument("--checkpoint", type=Path, help="a local copy of the compact model")
    options = parser.parse_args()
    for name in ("photos", "v4_directory", "checkpoint"):
        setattr(options, name, getattr(options, name) and getattr(options, name).resolve())
    options.output_directory.mkdir(exist_ok=True)
    with chdir(options.output_directory):
        natural = write_session(options, np.random.default_rng(0))
        directory = run_fit(natural.shape[1])
        table = pd.read_csv(directory / "exciting_images.csv").query("r2 > @MIN_R2")
        responses, names = compute_true_responses(directory / "exciting_images.zip", options)

    columns = table.neuron.str.rpartition("/")[2].astype(int).to_numpy() - 1
    driven = responses[pd.Index(names).get_indexer(table.image), columns]
    natural = natural[:, columns]
    test = binomtest(int((driven > np.percentile(natural, 99, axis=0)).sum()), len(table))
    low, high = test.proportion_ci()
    print(
        f"{test.k} of {test.n} neurons with r2 > {MIN_R2} exceed the 99th percentile: "
        f"{test.statistic:.0%} [{low:.0%}, {high:.0%}]. {(driven > natural.max(0)).sum()} exceed "
        f"every natural image. The median z-score is "
        f"{np.median((driven - natural.mean(0)) / natural.std(0)):.1f}."
    )


if __name__ == "__main__":
    main()
