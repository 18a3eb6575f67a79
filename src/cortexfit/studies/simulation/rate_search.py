"""The search for a learning rate, whose exponent counts the doublings of the shared rate."""

from collections.abc import Callable

MAX_RATE_EXPONENT = 5
# Below this validation r2, the scores do not indicate in which direction a better rate lies.
MIN_INFORMATIVE_R2 = 0.02
# A score above this fraction of the best is tied with it, given the noise of one pilot run.
TIED_SCORE_FRACTION = 0.95
# A score below this fraction of the best, at twice its rate, indicates that training diverged.
DIVERGED_SCORE_FRACTION = 0.5


def search_rate_exponents(score_exponent: Callable[[int], float]) -> tuple[int, dict[int, float]]:
    """Score exponents outwards from 0. Returns the chosen exponent, and the score of each."""
    scores = {0: score_exponent(0)}
    while pending := _list_pending_exponents(scores):
        scores[pending[0]] = score_exponent(pending[0])
    return _choose_exponent(scores), scores


def _find_best_exponent(scores: dict[int, float]) -> int:
    return max(scores, key=lambda exponent: (scores[exponent], -abs(exponent)))


def _list_pending_exponents(scores: dict[int, float]) -> list[int]:
    """List the next exponents above and below `scores` that could be better than its best.

    Scores can be nearly constant over several high rates and then rise again, so a tie continues
    the search upwards. A low rate only trains more slowly, so any decrease ends it downwards.
    """
    best, lowest, highest = _find_best_exponent(scores), min(scores), max(scores)
    if scores[best] < MIN_INFORMATIVE_R2:
        exponents = [lowest - 1, highest + 1]
    else:
        exponents = [highest + 1] if scores[highest] >= TIED_SCORE_FRACTION * scores[best] else []
        exponents += [lowest - 1] if best == lowest else []
    return [exponent for exponent in exponents if abs(exponent) <= MAX_RATE_EXPONENT]


def _choose_exponent(scores: dict[int, float]) -> int:
    """Return the best exponent, or the tied one below it if the one above it diverged.

    A rate next to divergence can succeed in the pilot run and still diverge in another run.
    """
    best = _find_best_exponent(scores)
    if not min(scores) < best < max(scores):
        return best
    is_unstable = scores[best + 1] < DIVERGED_SCORE_FRACTION * scores[best]
    is_tied = scores[best - 1] >= TIED_SCORE_FRACTION * scores[best]
    return best - 1 if is_unstable and is_tied else best
