"""Test the selector `optimal` on real neurons, by choosing among a session's recorded images."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import cortexfit
from cortexfit.device import DeviceConfig
from cortexfit.readouts.learning_curves import compute_relative_trials
from cortexfit.readouts.scores import compute_r2
from cortexfit.selection.context import SelectionContext
from cortexfit.selection.optimal import select_optimal
from cortexfit.workflow.process_setup import configure_process

SESSIONS = ("190923", "201025", "210225", "210325")
LAYERS = ["layer2.3", "layer3.1"]
TEST_FRACTION = 0.25
TRAINING_COUNTS = (60, 120, 240)
RUN_COUNT = 5


def read_responses(directory, session):
    """Return (n_images, n_neurons) training responses and repeat means.

    The training responses are each image's first trial if the session has single trials.
    """
    means = np.load(directory / f"responses_repeat_averaged/responses_{session}.npy").T
    trial_file = directory / f"responses_raw/responses_{session}.npy"
    return (np.load(trial_file)[:, :, 0].T if trial_file.exists() else means), means


def order_by_design(features, rng):
    """Return the images that `optimal` chooses before any is recorded, in the order of choice."""
    indices = np.arange(len(features))
    context = SelectionContext(
        cortexfit.Readout(), features, features[:0], indices, indices >= 0, DeviceConfig(), rng
    )
    return select_optimal(context, max(TRAINING_COUNTS))


def score_run(features, responses, means, rng):
    """Return the held-out r2 at each of TRAINING_COUNTS, for `optimal` and then random images."""
    test, pool = np.split(rng.permutation(len(features)), [int(TEST_FRACTION * len(features))])
    curves = []
    for order in (pool[order_by_design(features[pool], rng)], pool):
        models = (
            cortexfit.FactorisedRegressor().fit(features[order[:count]], responses[order[:count]])
            for count in TRAINING_COUNTS
        )
        curves.append(
            [np.nanmean(compute_r2(model.predict(features[test]), means[test])) for model in models]
        )
    return curves


def main():
    configure_process()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("v4_directory", type=Path, help="the directory of the cowley_v4 dataset")
    directory = parser.parse_args().v4_directory
    for session in SESSIONS:
        images = directory / f"images/images_{session}.zip"
        features = cortexfit.extract_features(
            images, "resnet50.tv_in1k", LAYERS, image_size=112, grid=7
        ).values
        responses, means = read_responses(directory, session)
        rngs = map(np.random.default_rng, range(RUN_COUNT))
        scores = np.array([score_run(features, responses, means, rng) for rng in rngs])
        optimal, random = (pd.DataFrame(scores[:, arm], columns=TRAINING_COUNTS) for arm in (0, 1))
        ratio = compute_relative_trials(optimal, random)
        print(
            f"{session}: r2 {optimal.mean().round(3).tolist()} against "
            f"{random.mean().round(3).tolist()}; {ratio.value:.2f} "
            f"[{ratio.low:.2f}, {ratio.high:.2f}] of random's trials",
            flush=True,
        )


if __name__ == "__main__":
    main()
