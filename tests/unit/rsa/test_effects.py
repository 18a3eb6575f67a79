import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.stats import ttest_1samp

from cortexfit.rsa.cells import FACTORS
from cortexfit.rsa.effects import compute_factor_effects


def test_effect_has_students_interval_over_subjects():
    cells = pd.DataFrame(dict.fromkeys(FACTORS, "same") | {"noise": ["none", "blur"]})
    scores = np.random.default_rng(0).random((2, 4), np.float32)
    effects = compute_factor_effects(cells, {"main": scores}).set_index(["factor", "level"])
    expected = ttest_1samp((scores[1] - scores[0]) / 2, 0).confidence_interval()
    assert_allclose(
        effects.loc[("noise", "blur")][["effect_low", "effect_high"]], expected, atol=1e-5
    )
