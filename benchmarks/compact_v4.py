"""Compare fits of the V4 test sessions with the released compact model, on the same images."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import cortexfit
from cortexfit.config.compact_v4 import OUTPUT_SESSIONS
from cortexfit.readouts.scores import compute_r2
from cortexfit.statistics import compute_percentile_interval

TEST_SESSIONS = ("190923", "201025", "210225")
FIRST_TEST_IMAGE = 601
RESAMPLE_COUNT = 1000


def predict_with_compact_model(session, options):
    """Return predictions of shape (n_images, n_neurons). They are computed once, and saved."""
    file = options.output_directory / f"compact_{session}.npy"
    if not file.exists():
        images = options.v4_directory / f"images/images_{session}.zip"
        outputs = cortexfit.extract_features(
            images, "cowley_v4_compact", "neurons", checkpoint=options.checkpoint
        )
        np.save(file, outputs.values[:, 0, 0, OUTPUT_SESSIONS[session]])
    return np.load(file).astype(float)


def resample_scores(table, compact_predictions, rng):
    """Return the mean r2 of the fit and of the compact model, and then those of each resample."""
    table = table.assign(number=table.image.str.extract(r"(\d+)\.jpg")[0].astype(int))
    table = table[table.number >= FIRST_TEST_IMAGE]
    matrices = table.pivot(index="number", columns="neuron", values=["predicted", "recorded"])
    recorded = matrices["recorded"].to_numpy()
    models = (matrices["predicted"].to_numpy(), compact_predictions[matrices.index - 1])
    image_count = len(recorded)
    resamples = [
        np.arange(image_count),
        *rng.integers(0, image_count, (RESAMPLE_COUNT, image_count)),
    ]
    return np.array(
        [[compute_r2(model[rows], recorded[rows]).mean() for model in models] for rows in resamples]
    )


def print_scores(label, scores):
    differences = scores[:, 0] - scores[:, 1]
    gain = compute_percentile_interval(differences[0], differences[1:])
    print(
        f"{label}: r2 {scores[0, 0]:.4f}, compact model {scores[0, 1]:.4f}, "
        f"difference {gain.value:.4f} [{gain.low:.4f}, {gain.high:.4f}]"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("v4_directory", type=Path, help="the directory of the cowley_v4 dataset")
    parser.add_argument("predictions", type=Path, nargs="+", help="predictions.csv of the fits")
    parser.add_argument("--checkpoint", type=Path, help="a local copy of the compact model")
    parser.add_argument("--output-directory", type=Path, default=Path(), help="for its predictions")
    options = parser.parse_args()
    tables = pd.concat(
        [pd.read_csv(file, dtype={"session": str}) for file in options.predictions],
        ignore_index=True,
    )
    rng = np.random.default_rng(0)
    session_scores = []
    for session in TEST_SESSIONS:
        table = tables[(tables.session == session) & (tables.readout == "factorised")]
        scores = resample_scores(table, predict_with_compact_model(session, options), rng)
        print_scores(session, scores)
        session_scores.append(scores)
    print_scores("mean", np.mean(session_scores, axis=0))


if __name__ == "__main__":
    main()
