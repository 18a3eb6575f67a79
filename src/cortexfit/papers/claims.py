"""A paper's claim, and the rules that derive its verdict from a 95% interval."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cortexfit.io.result_tables import read_table
from cortexfit.statistics import Estimate

GAUDY_PAPER = "Cowley & Pillow 2020"
SEARCH_PAPER = "Jozwik et al. 2019"


class Claim(NamedTuple):
    """One row of claims.csv. The `judge_*` methods return a copy with a verdict.

    Attributes
    ----------
    claim, paper
        The text of the claim, and its source.
    measured, low, high
        The estimate of `measure`, and its 95% interval.
    verdict
        "reproduced", "not reproduced", "inconclusive" or "not run".
    measure
        The quantity that tests the claim.
    condition
        The data and settings of the estimate.
    """

    claim: str
    paper: str
    measured: float = np.nan
    low: float = np.nan
    high: float = np.nan
    verdict: str = "not run"
    measure: str = ""
    condition: str = ""

    def judge_above(self, estimate: Estimate, threshold: float, condition: str) -> "Claim":
        """Judge the claim that the measure is greater than `threshold`."""
        return self.judge_estimate(
            estimate,
            condition,
            is_supported=estimate.low > threshold,
            is_refuted=estimate.high <= threshold,
        )

    def judge_positive(self, estimate: Estimate, condition: str) -> "Claim":
        """Judge the claim that the measure is greater than zero."""
        return self.judge_above(estimate, 0, condition)

    def judge_negligible(self, estimate: Estimate, margin: float, condition: str) -> "Claim":
        """Judge the claim that the measure is between `-margin` and `margin`."""
        return self.judge_estimate(
            estimate,
            condition,
            is_supported=-margin < estimate.low and estimate.high < margin,
            is_refuted=estimate.low > margin or estimate.high < -margin,
        )

    def judge_estimate(
        self, estimate: Estimate, condition: str, *, is_supported: bool, is_refuted: bool
    ) -> "Claim":
        """Record `estimate`. A claim that is neither supported nor refuted is inconclusive."""
        if is_supported:
            verdict = "reproduced"
        elif is_refuted:
            verdict = "not reproduced"
        else:
            verdict = "inconclusive"
        return self._replace(
            measured=estimate.value,
            low=estimate.low,
            high=estimate.high,
            verdict=verdict,
            condition=condition,
        )


class FigureTables:
    """The CSV files of the drawn figures and panels, from which claims are judged."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = {path.stem: path for path in paths}

    def read(self, stem: str, text_columns: tuple[str, ...] = ()) -> pd.DataFrame | None:
        """Read `stem`.csv, or return None if the config does not draw that figure or panel."""
        if stem not in self._paths:
            return None
        return read_table(self._paths[stem], text_columns)
