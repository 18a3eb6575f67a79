"""20 models and 15 subjects on 60 or 190 stimuli, against rsatoolbox; scores against SciPy."""

from contextlib import redirect_stderr
from functools import partial
from io import StringIO

import numpy as np
import rsatoolbox
import torch
from scipy.stats import bootstrap, pearsonr
from sklearn.decomposition import PCA

from cortexfit.config.search import RdmMethod, ValidationConfig
from cortexfit.readouts.evaluation import evaluate_predictions
from cortexfit.rsa.distances import compute_rdms_from_gram
from cortexfit.rsa.grams import ActivationBuffer
from cortexfit.rsa.heldout import HeldOutPrediction, evaluate_held_out
from cortexfit.rsa.similarity import RdmComparator, compute_noise_ceilings

MODEL_COUNT = 20
SUBJECT_COUNT = 15
BOOTSTRAP_MODEL_COUNT = 3
BOOTSTRAP_COUNT = 100
SCIPY_RESAMPLE_COUNT = 200
RSATOOLBOX_METHODS = {"spearman": "spearman", "pearson": "corr", "kendall": "tau-a"}


def generate_cases(factor):
    rng = np.random.default_rng(0)
    # The size of an RDM is quadratic in the number of stimuli.
    stimulus_count = round(60 * factor**0.5)
    maps = rng.random((stimulus_count, 14, 14, 256), np.float32)
    for pca in ("false", "0.95"):
        yield (
            f"an RDM, pca {pca}",
            partial(compute_rdm_with_rsatoolbox, maps, pca),
            partial(compute_rdm_with_cortexfit, maps, pca),
        )
    yield from generate_comparison_cases(stimulus_count, rng)

    predicted, observed = rng.random((2, 300 * factor, 100))
    yield (
        "neurons' r2 with intervals",
        partial(bootstrap_scores_with_scipy, predicted, observed),
        partial(evaluate_scores_with_cortexfit, predicted, observed),
    )


def generate_comparison_cases(stimulus_count, rng):
    pair_count = stimulus_count * (stimulus_count - 1) // 2
    model_rdms = rng.random((MODEL_COUNT, pair_count), np.float32)
    subject_rdms = rng.random((SUBJECT_COUNT, pair_count), np.float32)
    peer_subject_rdms = rsatoolbox.rdm.RDMs(subject_rdms)
    target = subject_rdms[:, None]
    for comparison, method in RSATOOLBOX_METHODS.items():
        yield (
            comparison,
            partial(rsatoolbox.rdm.compare, model_rdms, peer_subject_rdms, method),
            partial(compare_rdms_with_cortexfit, model_rdms, target, comparison),
        )
    yield (
        "noise ceilings",
        partial(rsatoolbox.inference.boot_noise_ceiling, peer_subject_rdms, "spearman"),
        partial(compute_noise_ceilings, target),
    )
    evaluated_rdms = model_rdms[:BOOTSTRAP_MODEL_COUNT]
    yield (
        "intervals over stimuli and subjects",
        partial(bootstrap_rdms_with_rsatoolbox, evaluated_rdms, peer_subject_rdms),
        partial(evaluate_rdms_with_cortexfit, evaluated_rdms, subject_rdms, stimulus_count),
    )


def compute_rdm_with_rsatoolbox(maps, pca):
    vectors = maps.reshape(len(maps), -1)
    if pca != "false":
        vectors = PCA(float(pca)).fit_transform(vectors)
    return rsatoolbox.rdm.calc_rdm(rsatoolbox.data.Dataset(vectors), "correlation")


def compute_rdm_with_cortexfit(maps, pca):
    buffer = ActivationBuffer(len(maps), maps.shape[1:], file=None)
    buffer.add(torch.tensor(maps))
    [gram] = buffer.compute_grams([("none", False)]).values()
    return compute_rdms_from_gram(gram, len(maps), [pca], RdmMethod())


def compare_rdms_with_cortexfit(model_rdms, target, comparison):
    return RdmComparator(target, comparison)(model_rdms)


def bootstrap_rdms_with_rsatoolbox(model_rdms, subject_rdms):
    models = [rsatoolbox.model.ModelFixed(str(index), rdm) for index, rdm in enumerate(model_rdms)]
    with redirect_stderr(StringIO()):  # Hides the progress bar.
        return rsatoolbox.inference.eval_bootstrap(
            models, subject_rdms, method="spearman", N=BOOTSTRAP_COUNT, boot_noise_ceil=False
        )


def evaluate_rdms_with_cortexfit(model_rdms, subject_rdms, stimulus_count):
    prediction = HeldOutPrediction(model_rdms, np.arange(stimulus_count), np.arange(SUBJECT_COUNT))
    validation = ValidationConfig(bootstraps=BOOTSTRAP_COUNT)
    return list(
        evaluate_held_out(subject_rdms, stimulus_count, [prediction], "spearman", validation, 0)
    )


def bootstrap_scores_with_scipy(predicted, observed):
    return bootstrap(
        (predicted, observed),
        lambda first, second, axis: pearsonr(first, second, axis=axis).statistic,
        paired=True,
        n_resamples=SCIPY_RESAMPLE_COUNT,
        batch=10,
        method="percentile",
    )


def evaluate_scores_with_cortexfit(predicted, observed):
    return evaluate_predictions(predicted, observed, np.ones_like(observed))
