"""The stage that collects the verdicts on the claims of both papers."""

from pathlib import Path

import pandas as pd

from cortexfit.io.result_tables import read_table, write_table
from cortexfit.papers.claims import FigureTables
from cortexfit.papers.cowley2020.stages import judge_gaudy_claims
from cortexfit.papers.jozwik2019.claims import CLAIMS as UNJUDGED_SEARCH_CLAIMS


def judge_claims(
    *, tables: list[Path], search_claims: list[Path], scale: str, claims: Path
) -> None:
    """Write every claim, sorted by paper and text. A claim without data is "not run".

    Parameters
    ----------
    tables
        The CSV file of every drawn figure and panel, identified by its stem, such as gaudy_fig3a.
    search_claims
        The output of `judge_search_claims`, or an empty list if the config has no searches.
    scale
        The config's `scale`, which is recorded in every row.
    claims
        The output path.
    """
    gaudy_table = pd.DataFrame(judge_gaudy_claims(FigureTables(tables)))
    if search_claims:
        search_table = read_table(search_claims[0])
    else:
        search_table = pd.DataFrame(UNJUDGED_SEARCH_CLAIMS)

    table = pd.concat([gaudy_table, search_table]).sort_values(["paper", "claim"], kind="stable")
    table.insert(table.columns.get_loc("verdict"), "scale", scale)
    write_table(table, claims)
