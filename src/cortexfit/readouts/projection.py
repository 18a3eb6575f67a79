"""A sparse random projection that limits the dimension of gradient features."""

from functools import cache

import torch
from torch import Tensor, nn

PROJECTED_DIMENSION = 512


def reduce_dimension(vectors: Tensor) -> Tensor:
    """Project rows by signed feature hashing, which preserves inner products in expectation.

    Parameters
    ----------
    vectors : Tensor of shape (n_images, n_features)

    Returns
    -------
    Tensor of shape (n_images, min(n_features, PROJECTED_DIMENSION))
    """
    feature_count = vectors.shape[1]
    if feature_count <= PROJECTED_DIMENSION:
        return vectors
    signs = _generate_signs(feature_count).to(vectors)
    padding = -feature_count % PROJECTED_DIMENSION
    padded = nn.functional.pad(vectors * signs, (0, padding))
    return padded.unflatten(1, (-1, PROJECTED_DIMENSION)).sum(dim=1)


@cache
def _generate_signs(count: int) -> Tensor:
    """Draw `count` values of -1 or 1 from a fixed seed, so all batches share one projection."""
    generator = torch.Generator().manual_seed(0)
    return torch.randint(2, (count,), generator=generator) * 2.0 - 1
