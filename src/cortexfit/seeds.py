"""Random seeds derived from names, so that no result depends on the order of jobs."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def derive_seed(*names: object) -> int:
    """Hash the string forms of `names` to a 56-bit seed, which is the same in every process."""
    text = "\0".join(map(str, names))
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())


def create_rng(*names: object) -> np.random.Generator:
    """Create a random number generator seeded with `derive_seed(*names)`."""
    return np.random.default_rng(derive_seed(*names))


def shuffle_by_name(items: Iterable[str], *names: object) -> list[str]:
    """Return `items` in a pseudorandom order seeded by `names`.

    Each item is sorted by its own hash, so adding or removing one does not reorder the others.
    """
    return sorted(items, key=lambda item: derive_seed(*names, item))
