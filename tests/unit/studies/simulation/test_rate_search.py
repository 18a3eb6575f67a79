"""The learning-rate search, on planted validation scores."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortexfit.studies.simulation.rate_search import MAX_RATE_EXPONENT, search_rate_exponents

EXPONENTS = st.integers(-MAX_RATE_EXPONENT, MAX_RATE_EXPONENT)


def search_scores(scores, first_exponent=0):
    """Search consecutive exponents' `scores`. Scoring any other exponent raises KeyError."""
    return search_rate_exponents(dict(enumerate(scores, first_exponent)).__getitem__)


@given(EXPONENTS)
def test_single_peak_is_found(peak):
    exponent, _ = search_rate_exponents(lambda exponent: 0.8 ** abs(exponent - peak))
    assert exponent == peak


@given(EXPONENTS)
def test_only_informative_rate_is_found(peak):
    exponent, _ = search_rate_exponents(lambda exponent: 0.3 * (exponent == peak))
    assert exponent == peak


def test_search_continues_past_a_small_decrease():
    exponent, _ = search_scores([0.23, 0.276, 0.292, 0.286, 0.30, 0.31])
    assert exponent == 5


def test_search_stops_at_a_large_decrease():
    exponent, scores = search_scores([0.2, 0.3, 0.25])
    assert (exponent, sorted(scores)) == (1, [0, 1, 2])


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([0.206, 0.213, 0.0], 0), ([0.15, 0.213, 0.0], 1), ([0.206, 0.213, 0.18], 1)],
)
def test_rate_next_to_divergence_is_chosen_only_for_a_large_gain(scores, expected):
    exponent, _ = search_scores(scores)
    assert exponent == expected


def test_lowest_rate_is_chosen_if_all_others_diverge():
    exponent, _ = search_scores([0.3] + [0.0] * 10, -MAX_RATE_EXPONENT)
    assert exponent == -MAX_RATE_EXPONENT
