from types import SimpleNamespace

import numpy as np
import pytest

from cortexfit import InputError
from cortexfit.studies.fit.provenance import create_fingerprint, require_unseen_recordings


def create_session(means):
    return SimpleNamespace(name="day", means=means, ids=[f"{n:012}" for n in range(len(means))])


def check_prior(fingerprint, means, first_scored_row=0):
    recordings = SimpleNamespace(
        scored_names=["day"],
        sessions={"day": create_session(means)},
        get_scored_mask=lambda name: np.arange(len(means)) >= first_scored_row,
    )
    require_unseen_recordings(recordings, [fingerprint], "old")


@pytest.mark.parametrize("image_count", [16, 200])
def test_fingerprint_matches_only_same_recordings_of_scored_images(image_count):
    rng = np.random.default_rng(0)
    rates = rng.uniform(5, 15, (image_count + 10, 20))
    counts = rng.poisson(rates).astype(float)
    counts[::7, 3] = np.nan
    counts[:, 5] = 0
    fingerprint = create_fingerprint(create_session(counts), np.arange(image_count))

    with pytest.raises(InputError, match="learned from the recordings of session day"):
        check_prior(fingerprint, np.sqrt(counts[:, ::-1]))
    check_prior(fingerprint, counts, first_scored_row=image_count)
    check_prior(fingerprint, rng.poisson(rates).astype(float))
    check_prior(fingerprint, rng.normal(size=(image_count, 100)))
