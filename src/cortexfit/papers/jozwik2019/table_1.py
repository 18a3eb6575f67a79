"""Table 1: the highest-scoring cells for each target."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from cortexfit.io.result_tables import concatenate_tables
from cortexfit.plotting.style import create_figure
from cortexfit.rsa.cells import FACTORS
from cortexfit.rsa.combination import TOP_CELL_COUNT, rank_cells
from cortexfit.rsa.effects import average_over_datasets
from cortexfit.studies.search.subject_scores import SearchScores

COLUMNS = ["search", "target", *FACTORS, "score", "cell"]


def compute_table(search: SearchScores) -> pd.DataFrame:
    """Return the `TOP_CELL_COUNT` best cells of each target, in descending order of score."""
    tables = []
    for target, dataset_scores in search.labelled_scores.items():
        scores = average_over_datasets(dataset_scores)
        top_indices = rank_cells(scores)[:TOP_CELL_COUNT]
        top_cells = search.cells.iloc[top_indices].assign(
            search=search.name, target=target, score=scores[top_indices]
        )
        tables.append(top_cells)
    return concatenate_tables(tables, COLUMNS)


def draw_figure(table: pd.DataFrame) -> Figure:
    """Typeset the concatenated results of `compute_table`, without the cell names."""
    values = table.drop(columns="cell").assign(score=table.score.map("{:.4f}".format)).fillna("")
    text = values.map(_format_boolean).astype(str)
    figure = create_figure(3.6, 0.075 * (len(text) + 3))
    ax = figure.add_subplot()
    ax.axis("off")
    artist = ax.table(
        text.to_numpy(),
        colLabels=list(text),
        cellLoc="center",
        edges="horizontal",
        bbox=Bbox.unit(),
    )
    artist.auto_set_font_size(False)
    artist.set_fontsize(7)
    artist.auto_set_column_width(range(len(text.columns)))
    return figure


def _format_boolean(value: object) -> object:
    """Spell a bool as in a YAML config, and return any other value unchanged."""
    return str(value).lower() if isinstance(value, bool) else value
