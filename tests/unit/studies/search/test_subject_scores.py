"""The file that stores a search's per-subject scores."""

import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cortexfit.studies.search.subject_scores import (
    SearchScores,
    read_search_scores,
    write_search_scores,
)


@pytest.fixture
def search_scores():
    cells = pd.DataFrame(
        {
            "cell": ["first", "second", "user_model"],
            "pool": ["none", "16", None],
            "scale": [1 / 3, 1.0, None],
            "depth_average": [True, False, None],
            "complete_flags": [True, False, True],
            "missing_values": pd.Series(["false", np.nan, None], dtype=object),
        }
    )
    rng = np.random.default_rng(0)
    scores = {
        target: {dataset: rng.random((3, 4), np.float32) for dataset in ("second", "first")}
        for target in ("V1", "IT")
    }
    return SearchScores("grid", 7, cells, scores, simulated_targets=["V1"])


@pytest.fixture
def restored(search_scores, tmp_path):
    write_search_scores(search_scores, tmp_path / "scores.npz")
    return read_search_scores(tmp_path / "scores.npz")


def test_round_trip_preserves_dtypes_and_missing_values(search_scores, restored):
    pd.testing.assert_frame_equal(restored.cells, search_scores.cells, check_exact=True)
    assert restored.cells.missing_values[1] is not None
    assert restored.cells.missing_values[2] is None


def test_round_trip_preserves_scores_and_their_order(search_scores, restored):
    assert (restored.name, restored.seed) == ("grid", 7)
    assert list(restored.scores) == ["V1", "IT"]
    for target, dataset_scores in search_scores.scores.items():
        assert list(restored.scores[target]) == ["second", "first"]
        for dataset, expected in dataset_scores.items():
            assert_array_equal(restored.scores[target][dataset], expected, strict=True)


def test_labelled_scores_mark_simulated_targets(restored):
    assert list(restored.labelled_scores) == ["V1 (simulated subjects)", "IT"]


def test_file_bytes_do_not_depend_on_time(search_scores, tmp_path, monkeypatch):
    write_search_scores(search_scores, tmp_path / "first.npz")
    later_time = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later_time)
    write_search_scores(search_scores, tmp_path / "second.npz")
    assert (tmp_path / "first.npz").read_bytes() == (tmp_path / "second.npz").read_bytes()
