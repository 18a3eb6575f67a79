"""Measure the coverage of the intervals in layers.csv, and how often the best layer is tied."""

import argparse
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from simulated_searches import CELL_COUNT, PATTERN_NOISE, SubjectPopulation

from cortexfit.config.search import ValidationConfig
from cortexfit.images.splits import assign_folds
from cortexfit.rsa.heldout import HeldOutPrediction, predict_folds, score_predictions
from cortexfit.rsa.layer_comparison import (
    SIGNIFICANCE_LEVEL,
    compare_with_best,
    select_layer_models,
)
from cortexfit.rsa.model_selection import RsaDataset

CELLS_PER_LAYER = 4
# The last layer is unrelated to the subjects.
LAYER_CELLS = np.arange(CELL_COUNT + CELLS_PER_LAYER).reshape(-1, CELLS_PER_LAYER)
VALIDATION = ValidationConfig(repeats=2, bootstraps=100)


def check_layers(population, stimulus_count, has_one_subject, rng):
    """Yield (analysis, statement, whether it is true) for one simulated dataset."""
    subjects = [rng.integers(len(population.subject_weights))] if has_one_subject else None
    cell_rdms, subject_rdms = population.record_dataset(stimulus_count, rng, subjects)
    unrelated_rdms = list(map(pdist, rng.normal(size=(CELLS_PER_LAYER, stimulus_count, 6))))
    cell_rdms = np.vstack([cell_rdms, unrelated_rdms], dtype=np.float32)
    true_rho = np.array([population.compute_true_rho((cell,)) for cell in range(CELL_COUNT)])
    true_rho = np.vstack([true_rho, np.zeros_like(true_rho[:CELLS_PER_LAYER])])
    ceiling = population.ceiling
    if has_one_subject:
        true_rho = true_rho[:, subjects]
        ceiling = 1

    selected_cells = []

    def select(scores, *_):
        models = select_layer_models(scores, LAYER_CELLS)
        selected_cells.append([model.cells[0] for model in models])
        return models

    stimuli = np.arange(stimulus_count)
    folds = assign_folds({"set": stimuli}, 5, VALIDATION.repeats, rng.integers(2**31))["set"]
    datasets = {"set": RsaDataset(cell_rdms, {"IT": subject_rdms}, folds)}
    [(_, _, predictions)] = predict_folds(datasets, select, "spearman", VALIDATION)
    plain_cells = LAYER_CELLS[:, 0]
    plain = HeldOutPrediction(cell_rdms[plain_cells], stimuli, np.arange(len(subject_rdms)))
    analyses = {"held out": (predictions, selected_cells), "plain": ([plain], [plain_cells])}
    for analysis, (predictions, cells) in analyses.items():
        layer_rho = true_rho[np.array(cells)].mean(axis=0)
        truths = np.square(layer_rho).mean(axis=1) / ceiling
        models = score_predictions(
            subject_rdms, stimulus_count, predictions, "spearman", VALIDATION, 0
        ).models
        for layer, truth in enumerate(truths):
            _, low, high = models.estimate_score(layer)
            yield analysis, "score" if truth else "score at chance", low <= truth <= high
        for first, second in combinations(range(len(truths)), 2):
            (_, low, high), _ = models.compare_rho(first, second)
            difference = np.mean(layer_rho[first] - layer_rho[second])
            yield analysis, "difference", low <= difference <= high
        is_tied = compare_with_best(models) >= SIGNIFICANCE_LEVEL
        yield analysis, "best is tied", is_tied[layer_rho.mean(axis=1).argmax()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=300, help="for each condition")
    parser.add_argument("--stimuli", type=int, default=60)
    arguments = parser.parse_args()
    rows = []
    for index, (name, noise) in enumerate(PATTERN_NOISE.items()):
        rng = np.random.default_rng([index, arguments.stimuli])
        population = SubjectPopulation(noise, rng)
        for subjects, has_one_subject in (("10 subjects", False), ("1 subject", True)):
            for _ in range(arguments.datasets):
                results = check_layers(population, arguments.stimuli, has_one_subject, rng)
                rows += [(name, subjects, *result) for result in results]
    table = pd.DataFrame(rows, columns=["signal", "subjects", "analysis", "statement", "is_true"])
    rates = table.pivot_table("is_true", ["analysis", "signal", "subjects"], "statement")
    print((100 * rates).round(1).to_string())
