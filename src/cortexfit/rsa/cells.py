"""The cells of a search grid. A cell is one combination of factor levels, and has one RDM."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from cortexfit.config.search import Factors
from cortexfit.config.slugs import create_slug

FACTORS = ["network", "layer", "scale", "noise", "pool", "depth_average", "pca"]


class Reduction(NamedTuple):
    """The factor levels of a cell that apply after the forward pass.

    Attributes
    ----------
    layer
        The layer name.
    pool
        "none", or the height and width after adaptive average pooling.
    depth_average
        Whether the channels are averaged.
    pca
        "false", "true" (use `pca_variance`), a variance fraction or a component count.
    """

    layer: str
    pool: str
    depth_average: bool
    pca: str

    @property
    def id(self) -> str:
        """The key of this reduction's RDM in the cache."""
        return f"{self.layer}|{self.pool}|{self.depth_average:d}|{self.pca}"


def iterate_reductions(
    shapes: Mapping[str, tuple[int, int, int]], factors: Factors
) -> Iterator[Reduction]:
    """Yield each distinct reduction of each layer once.

    A pool size that is not smaller than the map is equivalent to "none", and the depth average of
    one channel to no average. Reductions to a single feature have no RDM, and are skipped.

    Parameters
    ----------
    shapes
        Layer name -> (height, width, channels).
    factors
        The levels of `pool`, `depth_average` and `pca`.
    """
    for layer, (height, width, channel_count) in shapes.items():
        pools = dict.fromkeys(_normalise_pool(pool, max(height, width)) for pool in factors.pool)
        depth_averages = dict.fromkeys(
            depth_average and channel_count > 1 for depth_average in factors.depth_average
        )
        for pool, depth_average in product(pools, depth_averages):
            position_count = height * width if pool == "none" else int(pool) ** 2
            feature_count = position_count if depth_average else position_count * channel_count
            if feature_count > 1:
                for pca in factors.pca:
                    yield Reduction(layer, pool, depth_average, pca)


def format_cell_name(network: str, scale: float, noise: str, reduction: Reduction) -> str:
    """Return the cell's name in result tables, such as `vgg__conv4__scale1__blur__pool4__pca`."""
    parts = [
        network,
        create_slug(reduction.layer),
        f"scale{scale:g}",
        noise,
        f"pool{reduction.pool}",
    ]
    if reduction.depth_average:
        parts.append("depth")
    if reduction.pca == "true":
        parts.append("pca")
    elif reduction.pca != "false":
        parts.append(f"pca{reduction.pca}")
    return "__".join(parts)


def _normalise_pool(pool: str, map_size: int) -> str:
    if pool == "none" or int(pool) >= map_size:
        return "none"
    return pool
