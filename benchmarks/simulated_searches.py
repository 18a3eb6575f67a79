"""Subjects' RDMs and candidate models whose true scores are known, for `coverage.py`."""

from functools import cache

import numpy as np
from scipy.spatial.distance import pdist

from cortexfit.rsa.score_errors import ModelBlock
from cortexfit.rsa.similarity import compute_noise_ceilings, get_pair_indices, standardise_rdms

FEATURE_COUNT = 24
CELL_COUNT = 16
SUBJECT_COUNT = 10
FOLD_COUNT = 5
SUBJECT_GROUP_COUNT = 2
# The models are the best cell, and the mean RDMs of the best 5 and 10.
TOP_CELL_COUNTS = (1, 5, 10)
# True scores are computed on this many subjects and independent pairs of stimuli.
POPULATION_SUBJECT_COUNT = 60
POPULATION_PAIR_COUNT = 40_000
# The standard deviation of the noise in each feature of a subject's response pattern.
PATTERN_NOISE = {"high rho": 0.15, "low rho": 0.5}


class SubjectPopulation:
    """Cells and subjects weight the same features of the stimuli, each in its own way."""

    def __init__(self, pattern_noise, rng):
        self.pattern_noise = pattern_noise
        scales = np.arange(1, FEATURE_COUNT + 1) ** -0.5
        self.cell_weights = scales * rng.lognormal(0, 0.6, (CELL_COUNT, FEATURE_COUNT))
        self.cell_weights /= np.linalg.norm(self.cell_weights, axis=1, keepdims=True)
        self.subject_weights = scales * rng.lognormal(0, 0.2, (POPULATION_SUBJECT_COUNT, 1))
        self.subject_weights *= rng.lognormal(0, 0.2, self.subject_weights.shape)

        shape = (POPULATION_PAIR_COUNT, FEATURE_COUNT)
        differences = np.sqrt(2) * rng.normal(size=shape)
        self.cell_distances = np.sqrt(self.cell_weights**2 @ differences.T**2)
        noise = np.sqrt(2) * pattern_noise * rng.normal(size=shape)
        subject_distances = np.float32(
            [
                np.linalg.norm(differences * weights + np.roll(noise, shift, axis=0), axis=1)
                for shift, weights in enumerate(self.subject_weights)
            ]
        )
        self.subject_ranks = standardise_rdms(subject_distances, "spearman")
        samples = rng.permutation(subject_distances).reshape(-1, SUBJECT_COUNT, 1, shape[0])
        self.ceiling = np.mean([compute_noise_ceilings(sample)[1] for sample in samples])
        self.compute_true_rho = cache(self._compute_true_rho)

    def _compute_true_rho(self, cells):
        distances = self.cell_distances[list(cells)].mean(axis=0, dtype=np.float32)
        return self.subject_ranks @ standardise_rdms(distances[None], "spearman")[0]

    def record_dataset(self, stimulus_count, rng, subjects=None):
        """Return the cells' RDMs and a sample of subjects' RDMs, on new stimuli."""
        features = rng.normal(size=(stimulus_count, FEATURE_COUNT))
        cell_rdms = [pdist(features * weights) for weights in self.cell_weights]
        if subjects is None:
            subjects = rng.choice(POPULATION_SUBJECT_COUNT, SUBJECT_COUNT)
        subject_rdms = [
            pdist(rng.normal(features * weights, self.pattern_noise))
            for weights in self.subject_weights[subjects]
        ]
        return np.float32(cell_rdms), np.float32(subject_rdms)

    def cross_validate(self, cell_rdms, subject_rdms, stimulus_count, repeat_count, rng):
        """Select models on other stimuli and subjects. Return their blocks and true scores."""
        cell_ranks = standardise_rdms(cell_rdms, "spearman")
        subject_ranks = standardise_rdms(subject_rdms, "spearman")
        subject_groups = np.arange(SUBJECT_COUNT) % SUBJECT_GROUP_COUNT
        blocks = []
        true_rho = []
        for _ in range(repeat_count):
            folds = rng.permutation(stimulus_count) % FOLD_COUNT
            for fold in range(FOLD_COUNT):
                stimuli = np.flatnonzero(folds == fold)
                test_pairs = get_pair_indices(stimulus_count, stimuli)
                training_pairs = get_pair_indices(stimulus_count, np.flatnonzero(folds != fold))
                products = cell_ranks[:, training_pairs] @ subject_ranks[:, training_pairs].T
                for group in range(SUBJECT_GROUP_COUNT):
                    order = np.argsort(-products[:, subject_groups != group].sum(axis=1))
                    models = [tuple(sorted(order[:count])) for count in TOP_CELL_COUNTS]
                    rdms = [cell_rdms[np.ix_(cells, test_pairs)].mean(axis=0) for cells in models]
                    subjects = np.flatnonzero(subject_groups == group)
                    ranks = standardise_rdms(np.array(rdms), "spearman")
                    blocks.append(ModelBlock(ranks, stimuli, subjects))
                    true_rho.append([self.compute_true_rho(cells) for cells in models])
        return blocks, self._compute_true_scores(np.mean(true_rho, axis=0))

    def apply_fixed_models(self, cell_rdms, stimulus_count):
        """Return the one block and the true scores of models that were selected on other data."""
        models = [tuple(range(count)) for count in TOP_CELL_COUNTS]
        rdms = np.array([cell_rdms[:count].mean(axis=0) for count in TOP_CELL_COUNTS])
        block = ModelBlock(
            standardise_rdms(rdms, "spearman"), np.arange(stimulus_count), np.arange(SUBJECT_COUNT)
        )
        return [block], self._compute_true_scores([self.compute_true_rho(m) for m in models])

    def _compute_true_scores(self, rho):
        return np.square(rho).mean(axis=1) / self.ceiling
