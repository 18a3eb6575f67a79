"""Render the report as one HTML page. The template escapes every value."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from cortexfit.report.answers import SUMMARY_FUNCTIONS
from cortexfit.report.descriptions import find_description, read_descriptions
from cortexfit.report.references import list_cited_references
from cortexfit.report.tables import format_table

# Results subdirectory -> the word that precedes a study's name in its section title.
STUDY_LABELS = {"fits": "Fit", "searches": "Search", "simulations": "Simulation", "plans": "Plan"}
OTHER_TITLES = {"figures": "Figures across studies", ".": "The papers' claims"}
# These tables inform an answer, but have too many rows to read.
HIDDEN_TABLES = ("timecourse.csv", "conditions.csv")


class ReportItem(NamedTuple):
    """One figure or table of the report.

    Attributes
    ----------
    name
        The POSIX path relative to the results directory, which determines the section.
    content
        The bytes of a PNG file, or a table.
    """

    name: str
    content: bytes | pd.DataFrame


class Section(NamedTuple):
    """`answer` is a list of sentences, and `blocks` has each item's template variables."""

    title: str
    answer: list[str]
    blocks: list[dict[str, Any]]


def render_report(
    items: list[ReportItem],
    methods: list[str],
    config: str,
    versions: dict[str, str],
    networks: list[dict[str, Any]],
) -> str:
    """Render a self-contained page: the answers, each study's figures and tables, and the methods.

    Parameters
    ----------
    items
        The figures and tables.
    methods
        The paragraphs of the Methods section.
    config
        The resolved config as YAML.
    versions
        Software name -> version.
    networks
        The `label` and the weights' `sha256` of each network.

    Returns
    -------
    str
        The HTML source.
    """
    items_by_directory: dict[PurePosixPath, list[ReportItem]] = {}
    descriptions = read_descriptions()
    for item in sorted(items, key=lambda item: descriptions.index(find_description(item.name))):
        items_by_directory.setdefault(PurePosixPath(item.name).parent, []).append(item)

    script = _read_resource("sort_tables.js")
    template = jinja2.Template(_read_resource("report.html"), autoescape=True, trim_blocks=True)
    return template.render(
        sections=[_create_section(*group) for group in items_by_directory.items()],
        methods=methods,
        references=list_cited_references(" ".join(methods)),
        config=config,
        versions=versions,
        networks=networks,
        script=script,
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _read_resource(name: str) -> str:
    return (files("cortexfit.report") / name).read_text("utf-8")


def _create_section(directory: PurePosixPath, items: list[ReportItem]) -> Section:
    blocks = [_create_block(item) for item in items if not item.name.endswith(HIDDEN_TABLES)]
    kind = directory.parent.name
    if kind not in STUDY_LABELS:
        return Section(OTHER_TITLES[str(directory)], [], blocks)
    tables = {
        PurePosixPath(name).name: content
        for name, content in items
        if isinstance(content, pd.DataFrame)
    }
    title = f"{STUDY_LABELS[kind]} {directory.name}"
    return Section(title, SUMMARY_FUNCTIONS[kind](tables), blocks)


def _create_block(item: ReportItem) -> dict[str, Any]:
    description = find_description(item.name)
    block: dict[str, Any] = {"name": item.name, "about": description}
    if isinstance(item.content, bytes):
        return block | {"png": b64encode(item.content).decode()}
    table = item.content
    if item.name == "claims.csv":
        block["unjudged_claims"] = table.claim[table.verdict == "not run"].tolist()
        table = table[table.verdict != "not run"]
    return block | {"table": format_table(table, description.columns)}
