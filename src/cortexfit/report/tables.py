"""The formatting of a result table for the report."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

MAX_ROW_COUNT = 300
# The columns that `low` and `high` can bound, after any prefix such as `plain_`.
BOUNDED_COLUMNS = ("score", "measured")


class Column(NamedTuple):
    """`is_numeric` says whether the column sorts by the number at the start of each cell."""

    label: str
    description: str
    is_numeric: bool


class FormattedTable(NamedTuple):
    """`constants` has the text columns that have one value in all rows, and are left out."""

    constants: dict[str, str]
    columns: list[Column]
    rows: list[list[str]]
    omitted_row_count: int


def format_table(table: pd.DataFrame, descriptions: Mapping[str, str]) -> FormattedTable:
    """Drop empty columns, and join each estimate to its interval."""
    table = table.dropna(axis=1, how="all")
    constants = {
        name: str(table[name].iloc[0])
        for name in table.select_dtypes(exclude=["number", "bool"])
        if len(table) > 1 and table[name].nunique(dropna=False) == 1
    }
    visible_rows = table.drop(columns=list(constants)).head(MAX_ROW_COUNT)
    cells = visible_rows.map(format_value)
    for name in visible_rows:
        bounds = _find_bounds(name, visible_rows.columns)
        if bounds:
            estimates = visible_rows[[name, *bounds]].itertuples(index=False)
            cells[name] = [format_estimate(*estimate) for estimate in estimates]
            cells = cells.drop(columns=bounds)
    numeric_names = visible_rows.select_dtypes("number").columns
    columns = [
        Column(name.replace("_", " "), descriptions.get(name, ""), name in numeric_names)
        for name in cells
    ]
    return FormattedTable(
        constants, columns, cells.to_numpy().tolist(), len(table) - len(visible_rows)
    )


def _find_bounds(name: str, names: pd.Index) -> list[str]:
    """Return the two columns that bound the column `name`, or none."""
    prefixes = [f"{name}_"]
    prefixes += [name.removesuffix(suffix) for suffix in BOUNDED_COLUMNS if name.endswith(suffix)]
    for prefix in prefixes:
        if f"{prefix}low" in names and f"{prefix}high" in names:
            return [f"{prefix}low", f"{prefix}high"]
    return []


def format_value(value: object) -> str:
    """Give a number three significant digits, or all its digits before the point."""
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def format_estimate(value: float, low: float, high: float) -> str:
    """Return "value [low, high]", or only the value if it has no interval."""
    if pd.isna([value, low, high]).any():
        return format_value(value)
    decimal_count = 0 if abs(value) >= 100 else 3
    return f"{value:.{decimal_count}f} [{low:.{decimal_count}f}, {high:.{decimal_count}f}]"
