"""What further trials would add to a fit, as a function of the repeats of each new image."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cortexfit.readouts.forecast import CurveEnsemble
from cortexfit.statistics import Estimate

REPEAT_COUNTS = (1, 2, 4)


class ResidualVariances(NamedTuple):
    """The variances that give the precision of an image's mean response for any repeat count.

    The precision is the inverse of the variance that the model does not explain. Repeats reduce
    only the part of that variance which is trial noise.

    Attributes
    ----------
    recorded_repeats
        The typical trial count of a training image.
    unexplained_signal, trial_noise
        Two variances in one unit. They are NaN if no image was repeated.
    """

    recorded_repeats: int
    unexplained_signal: float
    trial_noise: float

    def list_repeat_counts(self) -> list[int]:
        """Return the repeat counts to compare: only the recorded one if the noise is unknown."""
        other_counts = REPEAT_COUNTS if self.trial_noise > 0 else ()
        return sorted({self.recorded_repeats, *other_counts})

    def compute_relative_precision(self, repeats: int) -> float:
        """Return how many recorded images one image with `repeats` trials is equivalent to."""
        if repeats == self.recorded_repeats:
            return 1.0
        recorded_variance, variance = (
            self.unexplained_signal + self.trial_noise / count
            for count in (self.recorded_repeats, repeats)
        )
        return recorded_variance / variance


def iterate_advice(
    curves: CurveEnsemble,
    image_count: int,
    variances: ResidualVariances,
    trial_budget: int,
    target_r2: float,
) -> Iterator[dict[str, object]]:
    """Yield a row for each number of repeats: the r2 that a budget gives, then a target's cost.

    `curves` is a function of the number of images like the `image_count` recorded ones.
    """
    for repeats in variances.list_repeat_counts():
        new_count = trial_budget // repeats
        equivalent_count = new_count * variances.compute_relative_precision(repeats)
        r2 = curves.estimate_score(image_count + equivalent_count)
        labels = {"question": "budget", "repeats": repeats, "new_images": new_count}
        yield labels | {"trials": new_count * repeats} | r2.to_columns("r2")

    missing_counts = np.maximum(np.array(curves.estimate_image_count(target_r2)) - image_count, 0)
    for repeats in variances.list_repeat_counts():
        new_counts = np.ceil(missing_counts / variances.compute_relative_precision(repeats))
        labels = {"question": "target", "repeats": repeats, "new_images": new_counts[0]}
        yield labels | Estimate(*(repeats * new_counts)).to_columns("trials") | {"r2": target_r2}
