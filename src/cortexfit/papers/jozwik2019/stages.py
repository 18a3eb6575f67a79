"""The stages that draw the figures of Jozwik et al. and judge their claims, over all searches."""

from pathlib import Path

import pandas as pd

from cortexfit.io.result_tables import write_table
from cortexfit.papers.claims import Claim
from cortexfit.papers.jozwik2019 import figure_1, figure_2, table_1
from cortexfit.papers.jozwik2019.claims import append_unjudged_claims, judge_claims
from cortexfit.plotting.style import create_message_figure, save_figure
from cortexfit.studies.search.plots import NO_TARGETS_MESSAGE
from cortexfit.studies.search.subject_scores import read_search_scores

FIGURE_MODULES = {"search_fig1": figure_1, "search_fig2": figure_2, "search_table1": table_1}


def draw_search_paper(
    *, scores: list[Path], figure: str, pdf: Path, png: Path, table: Path
) -> None:
    """Draw one figure or table of the paper.

    Parameters
    ----------
    scores
        For each search, the file that `write_search_scores` wrote.
    figure
        "search_fig1", "search_fig2" or "search_table1".
    pdf, png, table
        The output paths.
    """
    module = FIGURE_MODULES[figure]
    search_tables = [module.compute_table(read_search_scores(path)) for path in scores]
    figure_table = pd.concat(search_tables, ignore_index=True)
    write_table(figure_table, table)
    if figure_table.empty:
        save_figure(create_message_figure(NO_TARGETS_MESSAGE), pdf, png)
    else:
        save_figure(module.draw_figure(figure_table), pdf, png)


def judge_search_claims(*, scores: list[Path], claims: Path) -> None:
    """Write the verdict on each claim of the paper, for each search and target.

    Parameters
    ----------
    scores
        For each search, the file that `write_search_scores` wrote.
    claims
        The output path.
    """
    judged_claims: list[Claim] = []
    for path in scores:
        judged_claims.extend(judge_claims(read_search_scores(path)))
    write_table(pd.DataFrame(append_unjudged_claims(judged_claims)), claims)
