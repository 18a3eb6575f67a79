"""The report's answers and tables, from planted results."""

import numpy as np
import pandas as pd
import pytest

from cortexfit.report.answers import summarise_fit, summarise_search
from cortexfit.report.tables import format_table


def create_fit_summary(scores):
    r2 = np.array(scores, float)
    labels = {"readout": "ridge", "session": "day", "neurons": 5, "noise_ceiling": np.nan}
    columns = {"region": [f"V{index + 1}" for index in range(len(r2))], "r2": r2}
    table = pd.DataFrame(columns | labels | {"r2_low": r2 - 0.1, "r2_high": r2 + 0.1})
    return {"summary.csv": table}


def test_many_regions_are_summarised_by_their_range():
    assert summarise_fit(create_fit_summary([0.3, 0.5, np.nan, 0.2, 0.4])) == [
        "The mean held-out r² of the ridge readout ranges from 0.200 [0.100, 0.300] in session "
        "day, region V4 to 0.500 [0.400, 0.600] in session day, region V2."
    ]


def test_fit_without_scores_says_so():
    assert summarise_fit(create_fit_summary([np.nan]))[0].startswith("No neuron has a score")


@pytest.mark.parametrize(
    ("p", "tied", "expected_ending"),
    [
        (0.001, [True, True, False], ". It is tied with 1 of the 2 others."),
        (0.001, [False, True, False], ". It is significantly better than every other layer."),
        (0.2, [True, True, True], ", which is not significantly above chance."),
    ],
)
def test_search_names_layer_with_highest_correlation(p, tied, expected_ending):
    labels = {"target": "IT", "dataset": "main", "network": "net", "low": 0.1, "high": 0.6, "p": p}
    columns = {"layer": ["a", "b", "c"], "rho": [0.2, 0.5, 0.1], "score": [0.2, 0.4, 0.1]}
    assert summarise_search({"layers.csv": pd.DataFrame(labels | columns | {"tied": tied})}) == [
        "For IT in dataset main, the best match is b of net, with a held-out score of "
        f"0.400 [0.100, 0.600]{expected_ending}"
    ]


def test_time_course_peak_ignores_models_and_insignificant_points():
    labels = {"target": "MEG", "dataset": "main", "network": "net", "rho": 0.3, "p": 0.002}
    columns = {
        "layer": ["a", "a", "b", None],
        "time": [50.0, 120.0, 120.0, 120.0],
        "score": [0.9, 0.2, 0.5, 0.7],
        "significant": [False, True, True, True],
    }
    [sentence] = summarise_search({"timecourse.csv": pd.DataFrame(labels | columns)})
    assert "0.500, from b of net at time 120," in sentence


def test_table_joins_intervals_and_keeps_partly_empty_column():
    columns = {"score": [0.5, 0.25], "low": [0.4, np.nan], "high": [0.6, np.nan]}
    labels = {"target": "IT", "note": ["silent", None], "empty": np.nan}
    table = format_table(pd.DataFrame(columns | labels), {})
    assert table.constants == {"target": "IT"}
    assert table.rows == [["0.500 [0.400, 0.600]", "silent"], ["0.25", ""]]
