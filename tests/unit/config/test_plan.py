"""The budget of a plan, and the validation of its rig."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cortexfit.config.base import parse_config
from cortexfit.config.plan import Plan, Rig
from cortexfit.errors import InputError


def count_trials(plan):
    """Return the numbers of test, training and blank trials of a first plan."""
    test_images = plan.count_default_test_images()
    test_count = test_images * plan.count_test_repeats(test_images)
    training_count = plan.count_training_images(test_images) * plan.repeats
    return test_count, training_count, plan.rig.count_blank_trials(test_count + training_count)


@given(st.integers(50, 5000), st.integers(1, 6), st.floats(0, 0.5), st.integers(1, 12))
def test_trials_fill_whole_fixations_within_budget(trials, repeats, blank_fraction, group_size):
    rig = {"blank_fraction": blank_fraction, "images_per_fixation": group_size}
    counts = count_trials(Plan(pool="photos", trials=trials, repeats=repeats, rig=rig))
    assume(counts[1] > 0)
    assert trials - group_size - 2 * repeats <= sum(counts) <= trials
    assert sum(counts) % group_size == 0
    assert abs(counts[2] - blank_fraction * sum(counts)) <= group_size


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"trials": 2000}, (50 * 4, 1800, 0)),
        ({"trials": 200}, (10 * 4, 160, 0)),
        ({"trials": 2000, "repeats": 5}, (40 * 5, 1800, 0)),
        ({"trials": 2000, "test_repeats": 1}, (200, 1800, 0)),
        ({"images": 500}, (50 * 4, 450, 0)),
    ],
)
def test_default_test_set_is_repeated(settings, expected):
    assert count_trials(Plan(pool="photos", **settings)) == expected


def test_default_test_repeats_leave_half_of_the_trials_for_training():
    assert Plan(pool="photos", trials=80).count_training_images(test_images=20) == 40


@pytest.mark.parametrize(
    ("rig", "message"),
    [
        ({"duration": 200}, "Give it in seconds"),
        ({"edge_fraction": 0.3}, "needs `aperture: soft`"),
        ({"position": [3, -200]}, "position"),
    ],
)
def test_invalid_rig_is_rejected(rig, message):
    with pytest.raises(InputError, match=message):
        parse_config(Rig, rig)
