"""Time a default fit against its feature extraction, and ridge regression against himalaya."""

import argparse
import os
import re
from functools import partial
from pathlib import Path

import numpy as np
from himalaya.kernel_ridge import KernelRidgeCV
from timing import print_comparison, time_call, time_command_line, use_temporary_directory

from cortexfit import RidgeRegressor
from cortexfit.readouts.ridge import PENALTIES, solve_ridge
from cortexfit.workflow.process_setup import configure_process

TARGETS = ("results/fits/f/models/factorised", "results/fits/f/neurons.csv")
EXTRACTION_RULE = "extract_session"
TRAINING_RULES = {"fit_model": "the model", "predict_held_out": "five folds for its scores"}

VOXEL_COUNT = 50_000
VOXEL_IMAGE_COUNT = 1000
VOXEL_FEATURE_COUNT = 4000

TRAINING_IMAGE_COUNT = 1200
TEST_IMAGE_COUNT = 200
FEATURE_COUNT = 20_000
LATENT_COUNT = 100
NEURON_COUNT = 80


def sum_job_seconds(rule):
    """Return the total duration of the jobs of `rule`, from their logs."""
    logs = Path("logs", rule).rglob("*.log")
    return sum(float(re.search(r"Finished in ([\d.]+) s", log.read_text())[1]) for log in logs)


def time_fit(dataset_directory):
    fit = {
        "dataset": "cowley_v4",
        "dataset_folder": str(dataset_directory),
        "sessions": ["201025"],
        "readouts": ["factorised"],
    }
    # Each timed job gets every core, so that it runs alone and the durations are comparable.
    thread_counts = [f"{rule}={os.cpu_count()}" for rule in (EXTRACTION_RULE, *TRAINING_RULES)]
    arguments = [*TARGETS, "--set-threads", *thread_counts]
    with use_temporary_directory():
        _, peak_gigabytes = time_command_line({"fits": {"f": fit}}, *arguments)
        extraction_seconds = sum_job_seconds(EXTRACTION_RULE)
        print(f"extracting 1,200 images: {extraction_seconds:.1f} s; peak {peak_gigabytes:.1f} GB")
        for rule, description in TRAINING_RULES.items():
            seconds = sum_job_seconds(rule)
            ratio = seconds / extraction_seconds
            print(f"fitting {description}: {seconds:.1f} s, {ratio:.1f}x the extraction")


def generate_regression_data():
    """Return noisy low-rank training features, their responses, and test features."""
    rng = np.random.default_rng(0)
    image_count = TRAINING_IMAGE_COUNT + TEST_IMAGE_COUNT
    latents = rng.standard_normal((image_count, LATENT_COUNT), np.float32)
    features = latents @ rng.standard_normal((LATENT_COUNT, FEATURE_COUNT), np.float32)
    features += 10 * rng.standard_normal(features.shape, np.float32)
    noise = 20 * rng.standard_normal((image_count, NEURON_COUNT), np.float32)
    responses = features[:, :NEURON_COUNT] + noise
    training_features, test_features = np.split(features, [TRAINING_IMAGE_COUNT])
    return training_features, responses[:TRAINING_IMAGE_COUNT], test_features


def predict_with_cortexfit(features, responses, test_features, penalties):
    dual_weights, bias = solve_ridge(features @ features.T, responses, penalties)
    return test_features @ features.T @ dual_weights + bias


def predict_with_himalaya(features, responses, test_features, alphas):
    model = KernelRidgeCV(alphas, fit_intercept=True, warn=False)
    return model.fit(features, responses).predict(test_features)


def time_ridge():
    features, responses, test_features = generate_regression_data()
    run_cortexfit = partial(predict_with_cortexfit, features, responses, test_features)
    run_himalaya = partial(predict_with_himalaya, features, responses, test_features)
    # cortexfit's penalties are relative to the total variance, and himalaya's alphas are absolute.
    alphas = PENALTIES * features.var(axis=0).sum()
    baseline_seconds, _ = time_call(run_himalaya, alphas)
    seconds, _ = time_call(run_cortexfit, PENALTIES)
    print_comparison(
        f"ridge, {TRAINING_IMAGE_COUNT:,} x {FEATURE_COUNT:,}, {len(PENALTIES)} penalties",
        baseline_seconds,
        seconds,
    )

    one_penalty = slice(9, 10)
    differences = run_cortexfit(PENALTIES[one_penalty]) - run_himalaya(alphas[one_penalty])
    max_difference = np.abs(differences).max() / responses.std()
    print(f"at one penalty, predictions differ by at most {max_difference:.0e} s.d.")


def time_voxels():
    """Compare both cross-validated ridge regressions on voxels of varying reliability."""
    rng = np.random.default_rng(0)
    latents = rng.standard_normal((VOXEL_IMAGE_COUNT + TEST_IMAGE_COUNT, LATENT_COUNT), np.float32)
    features = latents @ rng.standard_normal((LATENT_COUNT, VOXEL_FEATURE_COUNT), np.float32)
    features += 10 * rng.standard_normal(features.shape, np.float32)
    responses = latents @ rng.standard_normal((LATENT_COUNT, VOXEL_COUNT), np.float32)
    responses *= rng.random(VOXEL_COUNT, np.float32) / 10
    responses += rng.standard_normal(responses.shape, np.float32)
    training = (features[:VOXEL_IMAGE_COUNT], responses[:VOXEL_IMAGE_COUNT])
    test = (features[VOXEL_IMAGE_COUNT:], responses[VOXEL_IMAGE_COUNT:])

    alphas = PENALTIES * features.var(axis=0).sum()
    options = {"n_targets_batch": 2048}
    baseline = KernelRidgeCV(alphas, fit_intercept=True, solver_params=options, warn=False)
    baseline_seconds, _ = time_call(baseline.fit, *training)
    seconds, regressor = time_call(RidgeRegressor().fit, *training)
    print_comparison(f"ridge, {VOXEL_COUNT:,} voxels", baseline_seconds, seconds)
    print(f"held-out R2: {baseline.score(*test).mean():.4f} and {regressor.score(*test):.4f}")


def main():
    configure_process()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("v4_directory", type=Path, help="the directory of the cowley_v4 dataset")
    options = parser.parse_args()
    time_fit(options.v4_directory.resolve())
    time_ridge()
    time_voxels()


if __name__ == "__main__":
    main()
