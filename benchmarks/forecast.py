"""Back-test the learning-curve forecast on recorded V4 and V1 neurons.

A back-test sees the curve up to a quarter of the training images. It forecasts the score with all
of them, and the gain from the second half of them, and compares both with what is then measured.
"""

import argparse
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

import cortexfit
from cortexfit.readouts.base import Standardise
from cortexfit.readouts.evaluation import jackknife_mean_r2
from cortexfit.readouts.forecast import forecast_scores
from cortexfit.readouts.ridge import solve_ridge

# The forecast's constants were chosen on the first set alone.
V4_SESSIONS = {
    "V4 tuning": ("190927", "190928", "201017", "201018", "210224"),
    "V4 test": ("190923", "201025", "210225", "210325"),
}
RIDGE_BACKBONE = {"network": "resnet50.tv_in1k", "layer": ["layer2.3", "layer3.1", "layer3.4"]}
TRAINING_FRACTIONS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
QUARTER_INDEX = 2
TEST_FRACTION = 0.2
# A back-test through the workflow uses five blocks of images, of which the first is held out.
V4_WORKFLOW_SESSIONS = ("190923", "201025", "210225")
V4_BLOCK_SIZE = 120
V1_BLOCK_SIZE = 54


def load_kernel(images, cache_directory):
    """Return the Gram matrix of RIDGE_BACKBONE's standardised features of `images`."""
    file = cache_directory / f"kernel_{images.stem}.npy"
    if not file.exists():
        features = cortexfit.extract_features(images, **RIDGE_BACKBONE, image_size=112, grid=7)
        standardise = Standardise(features.shape[-1])
        standardise.calibrate(features.values)
        design = standardise.transform_array(features.values).reshape(len(features), -1)
        np.save(file, design @ design.T)
    return np.load(file)


def iterate_sessions(v4_directory, v1_directory):
    """Yield each session's label, image archive and (n_images, n_neurons) mean responses."""
    for label, names in V4_SESSIONS.items():
        for name in names:
            responses = np.load(v4_directory / f"responses_repeat_averaged/responses_{name}.npy")
            yield label, v4_directory / f"images/images_{name}.zip", responses.T
    for file in sorted(v1_directory.glob("*.mat")):
        yield "V1", v1_directory / "images.zip", scipy.io.loadmat(file)["activity"]


def compare_forecast(score, gain, measured_scores):
    """Compare two (value, low, high) forecasts with the scores at half and at all of the images."""
    measured = {"score": measured_scores[-1], "gain": measured_scores[-1] - measured_scores[-2]}
    row = {}
    for name, (value, low, high) in {"score": score, "gain": gain}.items():
        row[name] = measured[name]
        row[f"{name} contained"] = low <= measured[name] <= high
        row[f"{name} width"] = high - low
        row[f"{name} error"] = value - measured[name]
        row[f"{name} |error|"] = abs(value - measured[name])
    return row


def back_test_ridge(kernel, responses, rng):
    order = rng.permutation(len(responses))
    test_indices, pool = np.split(order, [round(TEST_FRACTION * len(order))])
    sizes = np.round(len(pool) * np.array(TRAINING_FRACTIONS)).astype(int)
    curve = []
    for size in sizes:
        indices = pool[:size]
        dual_weights, bias = solve_ridge(kernel[np.ix_(indices, indices)], responses[indices])
        predicted = kernel[np.ix_(test_indices, indices)] @ dual_weights + bias
        curve.append(jackknife_mean_r2(predicted, responses[test_indices]))
    replicates = np.column_stack(curve)
    seen = slice(QUARTER_INDEX + 1)
    forecast = forecast_scores(sizes[seen], replicates[:, seen], tuple(sizes[-2:]))
    row = compare_forecast(forecast.second, forecast.gain, replicates[0])
    alternatives = extrapolate_alternatives(sizes[seen] / sizes[QUARTER_INDEX], replicates[0, seen])
    return row | {f"{name} |error|": abs(r2 - row["score"]) for name, r2 in alternatives.items()}


def extrapolate_alternatives(size_ratios, scores):
    """Continue three simpler curves from the last of `scores` to four times its size."""
    log_ratios = np.log(size_ratios)
    inverse_slope = np.polyfit(1 / size_ratios, 1 / scores, 1)[0]
    return {
        "hyperbola": 1 / max(1 / scores[-1] - 0.75 * inverse_slope, 0.25 / scores[-1]),
        "logarithm": scores[-1] + np.log(4) * np.polyfit(log_ratios, scores, 1)[0],
        "power law": scores[-1] * 4 ** np.polyfit(log_ratios, np.log(scores), 1)[0],
    }


def back_test_workflow(label, fit, block_size, image_count):
    """Yield a back-test of `factorised` for each session of `fit`, from two runs' learning.csv."""
    fits = {}
    for name, block_count in {"quarter": 2, "all": 5}.items():
        options = {"held_out": f"1-{block_size}"}
        if block_count * block_size < image_count:
            options["exclude"] = f"{block_count * block_size + 1}-{image_count}"
        sessions = [session | options for session in fit["sessions"]]
        fits[f"{label}_{name}"] = fit | {"sessions": sessions, "readouts": ["factorised"]}
    targets = [f"fits/{name}/learning.csv" for name in fits]
    results = cortexfit.run({"fits": fits}, targets)
    quarter_curves, full_curves = (pd.read_csv(results / target) for target in targets)
    for session, points in quarter_curves.groupby("session"):
        score, gain = points[["r2", "r2_low", "r2_high"]].to_numpy()[-2:]
        measured = full_curves[(full_curves.session == session) & (full_curves.kind == "measured")]
        yield {"sessions": f"{label}, factorised"} | compare_forecast(
            score, gain, measured.r2.to_numpy()
        )


def iterate_workflow_back_tests(v4_directory, v1_directory):
    v1_images = str(v1_directory / "images.zip")
    v1_sessions = [
        {"session": f"s{file.name[:2]}", "images": v1_images, "responses": str(file)}
        | {"key": "activity"}
        for file in sorted(v1_directory.glob("*.mat"))
    ]
    yield from back_test_workflow("V1", {"sessions": v1_sessions}, V1_BLOCK_SIZE, 270)
    for name in V4_WORKFLOW_SESSIONS:
        v4_fit = {
            "dataset": "cowley_v4",
            "dataset_folder": str(v4_directory),
            "sessions": [{"session": name}],
        }
        yield from back_test_workflow(f"V4_{name}", v4_fit, V4_BLOCK_SIZE, 1200)


def iterate_ridge_back_tests(v4_directory, v1_directory, cache_directory, repeat_count):
    rng = np.random.default_rng(0)
    for label, images, responses in iterate_sessions(v4_directory, v1_directory):
        kernel = load_kernel(images, cache_directory)
        for _ in range(repeat_count):
            yield {"sessions": f"{label}, ridge"} | back_test_ridge(kernel, responses, rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("v4_directory", type=Path, help="the directory of the cowley_v4 dataset")
    parser.add_argument("v1_directory", type=Path, help="Kindel et al.'s MAT files and images.zip")
    parser.add_argument("cache_directory", type=Path, help="where features and fits are kept")
    parser.add_argument("--readout", choices=["ridge", "factorised"], default="ridge")
    parser.add_argument("--repeats", type=int, default=20, help="ridge's splits of each session")
    options = parser.parse_args()
    directories = (options.v4_directory.resolve(), options.v1_directory.resolve())
    options.cache_directory.mkdir(parents=True, exist_ok=True)
    with chdir(options.cache_directory):
        if options.readout == "ridge":
            table = pd.DataFrame(iterate_ridge_back_tests(*directories, Path(), options.repeats))
        else:
            table = pd.DataFrame(iterate_workflow_back_tests(*directories))
    groups = table.groupby("sessions", sort=False)
    print(groups.mean().assign(back_tests=groups.size()).T.round(3).to_string())


if __name__ == "__main__":
    main()
