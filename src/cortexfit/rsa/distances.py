"""RDMs from Gram matrices, with or without PCA."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cortexfit.config.search import RdmMethod


class _PrincipalComponents(NamedTuple):
    scores: np.ndarray  # (n_stimuli, n_components)
    cumulative_variance: np.ndarray  # (n_components,), as fractions of the total


def compute_rdms_from_gram(
    products: np.ndarray, stimulus_count: int, pca_levels: Sequence[str], method: RdmMethod
) -> list[np.ndarray]:
    """Compute one RDM per PCA level from the inner products of the images' features.

    Parameters
    ----------
    products
        An (n_images + 1, n_images + 1) matrix from `ActivationBuffer.compute_grams`.
    stimulus_count
        The number of leading images that are stimuli. PCA is fitted to the remaining images (the
        reference set), or to the stimuli if there are no others.
    pca_levels
        Each is "false", a variance fraction or a component count.
    method
        Provides the distance measure.

    Returns
    -------
    list of np.ndarray
        A condensed float32 RDM per level, which is all NaN if the distance is undefined.
    """
    # The Gram matrix of the images' differences from the first image, whose own difference is 0.
    difference_gram = products[:-1, :-1].copy()
    difference_gram[0] = 0
    difference_gram[:, 0] = 0
    rdms = []
    components = None
    for level in pca_levels:
        if level == "false":
            rdms.append(_compute_full_rdm(products, difference_gram, stimulus_count, method))
            continue
        if components is None:
            components = _fit_pca(difference_gram, stimulus_count)
        rdms.append(_compute_pca_rdm(components, float(level), method))
    return rdms


def _compute_full_rdm(
    products: np.ndarray, difference_gram: np.ndarray, stimulus_count: int, method: RdmMethod
) -> np.ndarray:
    """Compute the RDM of all features, adding the first image back to the differences."""
    if method.distance == "euclidean":
        gram = difference_gram  # this distance is translation-invariant
    else:
        first_image_products = np.r_[0, products[0, 1:-1]]
        gram = (
            difference_gram + first_image_products + first_image_products[:, None] + products[0, 0]
        )
    difference_sums = np.r_[0, products[-1, 1:-1]]
    feature_sums = difference_sums + products[-1, 0]
    feature_count = products[-1, -1]
    stimuli = slice(stimulus_count)
    return _compute_distances(gram[stimuli, stimuli], feature_sums[stimuli], feature_count, method)


def _compute_pca_rdm(
    components: _PrincipalComponents, level: float, method: RdmMethod
) -> np.ndarray:
    """Compute the RDM of `level` components, or of enough to explain a fraction `level` <= 1."""
    if level > 1:
        component_count = int(level)
    else:
        component_count = int(components.cumulative_variance.searchsorted(level, "right")) + 1
    scores = components.scores[:, :component_count]
    return _compute_distances(scores @ scores.T, scores.sum(axis=1), scores.shape[1], method)


def _fit_pca(gram: np.ndarray, stimulus_count: int) -> _PrincipalComponents:
    """Fit PCA to the reference set, or else to the stimuli, and project the stimuli."""
    has_reference_set = len(gram) > stimulus_count
    reference = slice(stimulus_count if has_reference_set else 0, len(gram))
    means = gram[:, reference].mean(axis=1)
    centred = gram - means - means[:, None] + means[reference].mean()
    eigenvalues, eigenvectors = np.linalg.eigh(np.nan_to_num(centred[reference, reference]))
    is_nonzero = eigenvalues > 1e-6 * max(eigenvalues[-1], 0)
    eigenvalues = eigenvalues[is_nonzero][::-1]
    eigenvectors = eigenvectors[:, is_nonzero][:, ::-1]
    # Correlation distance depends on the components' signs: make each one's largest score positive.
    peak_rows = np.abs(eigenvectors).argmax(axis=0)
    eigenvectors = eigenvectors * np.sign(eigenvectors[peak_rows, np.arange(len(eigenvalues))])
    if has_reference_set:
        scores = centred[:stimulus_count, reference] @ eigenvectors / np.sqrt(eigenvalues)
    else:
        scores = eigenvectors * np.sqrt(eigenvalues)
    cumulative_variance = np.cumsum(eigenvalues) / max(eigenvalues.sum(), 1e-300)
    return _PrincipalComponents(scores, cumulative_variance)


def _compute_distances(
    gram: np.ndarray, feature_sums: np.ndarray, feature_count: float, method: RdmMethod
) -> np.ndarray:
    """Return the condensed float32 distances between feature vectors, from their Gram matrix."""
    pair_indices = _get_upper_triangle_indices(len(gram))
    squared_norms = gram.diagonal()
    if method.distance == "euclidean":
        squared_distances = (squared_norms + squared_norms[:, None] - 2 * gram).take(pair_indices)
        return np.sqrt(np.maximum(squared_distances, 0)).astype(np.float32)
    if method.distance == "correlation":
        gram = gram - np.outer(feature_sums, feature_sums / max(feature_count, 1))
    # The angle to a vector whose norm is zero, to within rounding error, is undefined.
    if not (gram.diagonal() > 1e-7 * squared_norms).all():
        return np.full(len(pair_indices), np.nan, np.float32)
    inverse_norms = 1 / np.sqrt(gram.diagonal())
    distances = 1 - (gram * inverse_norms * inverse_norms[:, None]).take(pair_indices)
    # Round, so that floating-point error does not give equal distances different ranks.
    return np.round(distances, 12).astype(np.float32)


@cache
def _get_upper_triangle_indices(size: int) -> np.ndarray:
    """Return the flat indices of the elements above the diagonal of a (size, size) matrix."""
    return np.ravel_multi_index(np.triu_indices(size, 1), (size, size))
