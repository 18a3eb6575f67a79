import numpy as np
import pytest

from cortexfit.readouts.forecast import forecast_scores

IMAGE_COUNTS = np.array([30, 60, 120])


def create_replicates(scores, standard_error=0.01, image_count=120):
    """Return replicates whose errors are mostly common to all sizes, as on one test set."""
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(image_count, 1)) + 0.3 * rng.normal(size=(image_count, len(scores)))
    deviations = standard_error * (errors - errors.mean(axis=0)) / np.sqrt(image_count)
    return scores + np.vstack([np.zeros(len(scores)), deviations])


def test_forecast_contains_later_scores_of_a_recorded_curve():
    # Ridge regression on V4 session 201018 scores 0.226 with 240 images, and 0.271 with 480.
    forecast = forecast_scores(IMAGE_COUNTS, create_replicates([0.097, 0.139, 0.179]), (240, 480))
    assert forecast.second.low < 0.271 < forecast.second.high < forecast.second.low + 0.13
    assert forecast.gain.low < 0.045 < forecast.gain.high
    assert forecast.gain.value == pytest.approx(0.045, abs=0.01)


def test_flat_curve_forecasts_little_gain():
    forecast = forecast_scores(IMAGE_COUNTS, create_replicates([0.5, 0.5, 0.5]), (240, 480))
    assert forecast.gain.low < 0 < forecast.gain.value < 0.01


@pytest.mark.parametrize("scores", [[0, 0, 0], [0.3, 0.1, -0.05], [0.01, 0.2, 0.95], [0.4]])
def test_irregular_curve_gives_ordered_bounds_of_at_most_one(scores):
    image_counts = IMAGE_COUNTS[-len(scores) :]
    for value, low, high in forecast_scores(image_counts, create_replicates(scores), (240, 480)):
        assert low <= value <= high <= 1


def test_curve_without_scores_has_no_forecast():
    replicates = np.full((10, 3), np.nan)
    assert np.isnan(forecast_scores(IMAGE_COUNTS, replicates, (240, 480))).all()
