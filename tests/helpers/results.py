"""Running the workflow for particular results, and inspecting the files that it wrote."""

import pandas as pd

import cortexfit


def compute_tables(config, *targets):
    """Bring the CSV files `targets` up to date in one run. Returns a DataFrame for each."""
    results = cortexfit.run(config, targets)
    return [pd.read_csv(results / target) for target in targets]


def compute_table(config, target):
    [table] = compute_tables(config, target)
    return table


def read_directory(directory):
    """Return the bytes of every file under `directory`, by relative path."""
    files = filter(lambda path: path.is_file(), directory.rglob("*"))
    return {file.relative_to(directory): file.read_bytes() for file in files}


def get_modification_times(directory, pattern):
    """Return the mtime of each path that matches `pattern`. At least one must match."""
    modification_times = {path: path.stat().st_mtime_ns for path in directory.glob(pattern)}
    assert modification_times, f"nothing under {directory} matches {pattern}"
    return modification_times
