"""The claims of Figure 2."""

import pandas as pd
import pytest

from cortexfit.io.result_tables import write_table
from cortexfit.papers.claims import FigureTables
from cortexfit.papers.cowley2020 import figure_2
from cortexfit.papers.cowley2020.gains import CONDITION_COLUMNS


@pytest.mark.parametrize(
    ("gains", "expected_verdict"),
    [
        ([0.1, 0.11, 0.12], "reproduced"),
        ([-0.1, -0.11, -0.12], "not reproduced"),
        ([-0.1, 0, 0.2], "inconclusive"),
    ],
)
def test_verdict_follows_interval_of_paired_gains(tmp_path, gains, expected_verdict):
    labels = dict.fromkeys(CONDITION_COLUMNS, "x") | {"readout": "paper_relu", "session": 1}
    rows = []
    for run, gain in enumerate(gains):
        # The variation between runs exceeds the gain, so only a paired interval is conclusive.
        rows.append(labels | {"run": run, "strategy": "normal", "r2": run})
        rows.append(labels | {"run": run, "strategy": "gaudy", "r2": run + gain})
    path = tmp_path / "gaudy_fig2.csv"
    write_table(pd.DataFrame(rows), path)

    claims = figure_2.judge_claims(FigureTables([path]))

    verdicts = {claim.claim.partition(":")[0]: claim.verdict for claim in claims}
    assert verdicts["Fig 2c"] == expected_verdict
    assert verdicts["Fig 2d"] == "not run"
