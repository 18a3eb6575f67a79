import numpy as np
import pytest

from cortexfit.io.responses.recording import summarise_trials
from cortexfit.readouts.scores import compute_corrected_r2


def test_silent_and_unrecorded_neurons_do_not_affect_other_noise_estimates():
    image_count = 2000
    repeat_count = 6
    rng = np.random.default_rng(0)
    rates = rng.gamma(4, 1, (image_count, 3))
    counts = rng.poisson(rates[..., None], (*rates.shape, repeat_count)).astype(float)
    counts[rng.random(counts.shape) < 0.3] = np.nan
    counts[:, 1] = 0
    counts[:, 2] = np.nan
    values = counts.transpose(0, 2, 1).reshape(-1, 3)
    image_indices = np.repeat(np.arange(image_count), repeat_count)

    means, _, mean_variances = summarise_trials(values, image_indices, image_count)

    corrected_r2 = compute_corrected_r2(rates, means, mean_variances)
    assert corrected_r2[0] == pytest.approx(1, abs=0.04)
    assert np.isnan(corrected_r2[1:]).all()
