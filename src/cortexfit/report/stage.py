"""The stage that writes one self-contained page with every study."""

import platform
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from cortexfit import __version__
from cortexfit.io.result_tables import read_table
from cortexfit.report.rendering import ReportItem, render_report
from cortexfit.storage.atomic import read_json, write_text
from cortexfit.storage.plans import MANIFEST_FILE, PREVIEW_FILE, read_plan_manifest

LIBRARIES = ("snakemake", "torch", "torchvision", "timm", "numpy", "scipy", "pandas", "zarr")
# The columns of user-defined names, which can resemble numbers.
TEXT_COLUMNS = (
    *("session", "region", "neuron", "readout", "reference", "strategy"),
    *("dataset", "target", "network", "layer", "model"),
)


def write_report(
    *,
    result_names: list[str],
    config: dict[str, Any],
    methods: list[str],
    results: list[Path],
    plans: list[Path],
    networks: list[Path],
    report: Path,
) -> None:
    """Write the report.

    Parameters
    ----------
    results, result_names
        The figures and tables to show, and their paths under the results directory.
    plans
        The conditions.csv of each plan. Its contact sheet is shown too.
    """
    items = []
    for name, file in zip(result_names, results, strict=True):
        content = file.read_bytes() if file.suffix == ".png" else read_table(file, TEXT_COLUMNS)
        if len(content) and not _is_figure_of_empty_table(file):
            items.append(ReportItem(name, content))
    for conditions in plans:
        directory = f"plans/{conditions.parent.name}"
        manifest = conditions.with_name(MANIFEST_FILE)
        if not manifest.exists():
            continue
        # Users may have saved conditions.csv again, in another format.
        stimuli = pd.DataFrame(read_plan_manifest(manifest)["stimuli"])
        items.append(ReportItem(f"{directory}/{conditions.name}", stimuli))
        preview = conditions.with_name(PREVIEW_FILE)
        if preview.exists():
            items.append(ReportItem(f"{directory}/contact_sheet.pdf", preview.read_bytes()))

    versions = {"cortexfit": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    config_text = StringIO()
    YAML().dump(config, config_text)
    descriptions = [read_json(file) for file in networks]
    write_text(
        report, render_report(items, methods, config_text.getvalue(), versions, descriptions)
    )


def _is_figure_of_empty_table(file: Path) -> bool:
    """Test whether a figure only says that there is nothing to draw."""
    table = file.with_suffix(".csv")
    return file.suffix == ".png" and table.exists() and read_table(table).empty
