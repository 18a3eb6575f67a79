"""Measure how often each 95% interval contains the truth, on simulated arrays."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from simulated_fits import CONDITIONS, Population, cross_validate, fit_ridge
from simulated_searches import CELL_COUNT, PATTERN_NOISE, SUBJECT_COUNT, SubjectPopulation

from cortexfit.readouts.evaluation import estimate_mean_r2, evaluate_predictions, jackknife_mean_r2
from cortexfit.readouts.forecast import forecast_scores
from cortexfit.readouts.jackknife import summarise_jackknife
from cortexfit.readouts.learning_curves import compute_relative_trials, compute_sessions_to_match
from cortexfit.rsa.effects import estimate_mean_over_datasets
from cortexfit.rsa.score_errors import score_blocks
from cortexfit.rsa.similarity import compute_noise_ceilings
from cortexfit.statistics import compute_mean_interval

CURVE_CONDITIONS = ("high r2", "low r2, sparse", "shared")
RUN_COUNT = 5
RUN_POOL_SIZE = 100
SESSIONS = (1, 2, 4)
# The simulated strategy is worth this many times its number of images.
STRATEGY_EFFICIENCY = 1.3


def contains(estimate, truth):
    _, low, high = estimate
    return float(low <= truth <= high)


def check_fit(population, image_count, rng):
    """Yield (interval, coverage) for one session, on a single split and cross-validated."""
    training, session = (population.record_session(image_count, rng) for _ in range(2))
    model = fit_ridge(training.features, training.means)
    schemes = {
        "one split": ([model], model.predict(session.features), 0),
        "folds": cross_validate(session),
    }
    for scheme, (models, predicted, baseline) in schemes.items():
        table, means = evaluate_predictions(
            predicted,
            session.means,
            session.noise_variance,
            baseline,
            is_cross_validated=len(models) > 1,
        )
        for name, truth in population.compute_true_scores(models).items():
            low, high = table[f"{name}_low"].to_numpy(), table[f"{name}_high"].to_numpy()
            is_covered = (low <= truth) & (truth <= high)
            yield f"a neuron's {name}, {scheme}", is_covered[np.isfinite(low)].mean()
            weights = population.signal_variance / population.total_variance
            mean_truth = np.average(truth, weights=weights if name == "r2_corrected" else None)
            estimate = [means[name + suffix] for suffix in ("", "_low", "_high")]
            yield f"mean {name}, {scheme}", contains(estimate, mean_truth)


def check_learning_curve(population, image_count, rng):
    """Yield (interval, coverage) for a curve that is scored on a fifth of one session."""
    test = population.record_session(image_count // 5, rng)
    pool = population.record_session(2 * image_count, rng)
    sizes = (image_count * np.array([0.2, 0.4, 0.8, 1, 2])).astype(int)
    models = [fit_ridge(pool.features[:size], pool.means[:size]) for size in sizes]
    truths = [population.compute_true_scores([model])["r2"].mean() for model in models]
    predictions = [model.predict(test.features) for model in models[:3]]
    for predicted, truth in zip(predictions, truths, strict=False):
        yield "curve: measured point", contains(estimate_mean_r2(predicted, test.means), truth)
    replicates = np.column_stack([jackknife_mean_r2(each, test.means) for each in predictions])
    difference = summarise_jackknife(replicates[:, 2] - replicates[:, 1])
    yield "difference of two fits", contains(difference, truths[2] - truths[1])
    forecast = forecast_scores(sizes[:3], replicates, tuple(sizes[3:]))
    yield "curve: forecast", contains(forecast.first, truths[3])
    yield "curve: forecast", contains(forecast.second, truths[4])
    yield "curve: gain from another session", contains(forecast.gain, truths[4] - truths[3])


def check_search(population, stimulus_count, rng):
    """Yield (interval, coverage) for three models of one dataset, under both schemes."""
    cell_rdms, subject_rdms = population.record_dataset(stimulus_count, rng)
    target = subject_rdms[:, None]
    _, ceiling = compute_noise_ceilings(target)
    repeat_count = 2 if stimulus_count <= 100 else 1
    schemes = {
        "test set": population.apply_fixed_models(cell_rdms, stimulus_count),
        "folds": population.cross_validate(
            cell_rdms, subject_rdms, stimulus_count, repeat_count, rng
        ),
    }
    for scheme, (blocks, truths) in schemes.items():
        scores = score_blocks(target, stimulus_count, blocks, "spearman", ceiling)
        for model, truth in enumerate(truths):
            yield f"search score, {scheme}", contains(scores.estimate_score(model), truth)
        for model in (0, 2):
            difference = scores.estimate_difference(model, 1)
            yield f"search difference, {scheme}", contains(difference, truths[model] - truths[1])

    # An effect's interval is over subjects alone, so it does not depend on the stimulus count.
    first_cell, second_cell = rng.choice(CELL_COUNT, 2, replace=False)
    effects = population.compute_true_rho((first_cell,)) ** 2
    effects -= population.compute_true_rho((second_cell,)) ** 2
    estimate = estimate_mean_over_datasets(list(rng.choice(effects, (2, SUBJECT_COUNT))))
    yield "search factor effect", contains(estimate, effects.mean())


def simulate_run(population, image_count, rng):
    """Return the (2, n_sessions) scores of a strategy, and of a baseline that ends at that size."""
    pool = population.record_session(round(STRATEGY_EFFICIENCY * image_count), rng)
    sizes = np.outer([STRATEGY_EFFICIENCY, 1], SESSIONS) * image_count / SESSIONS[-1]
    models = [fit_ridge(pool.features[:size], pool.means[:size]) for size in sizes.astype(int).flat]
    scores = [population.compute_true_scores([model])["r2"].mean() for model in models]
    return np.reshape(scores, sizes.shape)


def summarise_runs(runs):
    scores, baseline = (pd.DataFrame(runs[:, arm], columns=SESSIONS) for arm in (0, 1))
    return {
        "runs: final r2": compute_mean_interval(runs[:, 0, -1]),
        "runs: gain": compute_mean_interval(runs[:, 0, -1] - runs[:, 1, -1]),
        "runs: sessions to match": compute_sessions_to_match(scores, baseline.iloc[:, -1]),
        "runs: relative trials": compute_relative_trials(scores, baseline),
    }


def check_simulations(population, image_count, repeat_count, rng):
    """Yield (interval, coverage) for samples of runs. The truth is the estimate from all runs."""
    pool = np.array([simulate_run(population, image_count, rng) for _ in range(RUN_POOL_SIZE)])
    truths = summarise_runs(pool)
    for _ in range(repeat_count):
        for name, estimate in summarise_runs(rng.choice(pool, RUN_COUNT)).items():
            yield name, contains(estimate, truths[name].value)


def iterate_checks(study, image_count, repeat_count):
    """Yield (condition, interval, coverage) for each simulated dataset of `study`."""
    if study == "searches":
        conditions, create_population = PATTERN_NOISE, SubjectPopulation
    else:
        names = CONDITIONS if study == "fits" else CURVE_CONDITIONS
        conditions, create_population = {name: CONDITIONS[name] for name in names}, Population
    for index, (name, condition) in enumerate(conditions.items()):
        rng = np.random.default_rng([index, image_count])
        population = create_population(condition, rng)
        if study == "simulations":
            results = check_simulations(population, image_count, repeat_count, rng)
        else:
            check = CHECKS[study]
            results = (
                row for _ in range(repeat_count) for row in check(population, image_count, rng)
            )
        for interval, coverage in results:
            yield name, interval, coverage


CHECKS = {"fits": check_fit, "curves": check_learning_curve, "searches": check_search}


def main():
    studies = [*CHECKS, "simulations"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=studies, default=studies)
    parser.add_argument("--images", nargs="+", type=int, default=[50, 100, 600])
    parser.add_argument("--repeats", type=int, default=200, help="datasets for each condition")
    parser.add_argument("--output", type=Path, help="a CSV file for each condition's coverage")
    options = parser.parse_args()
    rows = [
        (image_count, *row)
        for study in options.studies
        for image_count in options.images
        for row in iterate_checks(study, image_count, options.repeats)
    ]
    table = pd.DataFrame(rows, columns=["images", "condition", "interval", "coverage"])
    table = table.groupby(["interval", "images", "condition"], sort=False).mean().reset_index()
    if options.output:
        table.to_csv(options.output, index=False)
    # A mean r2 of exactly 0 is a boundary case, which is shown apart from the other conditions.
    for is_untuned, rows in table.groupby(table.condition == "untuned"):
        print("Untuned neurons" if is_untuned else "Mean, least and greatest over conditions")
        summary = rows.groupby(["interval", "images"], sort=False).coverage
        percentages = 100 * summary.agg(["mean"] if is_untuned else ["mean", "min", "max"])
        print(percentages.round(1).unstack().to_string())


if __name__ == "__main__":
    main()
