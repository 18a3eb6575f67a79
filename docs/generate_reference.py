"""Write the manual's generated reference pages from the source. `make docs` runs it."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

import cortexfit
from cortexfit.config import (
    classifier,
    exciting_images,
    features,
    fit,
    networks,
    neurons,
    patterns,
    plan,
    readouts,
    root,
    search,
    simulation,
    stimuli,
    strategies,
)
from cortexfit.readouts.fitted_model import FittedModel
from cortexfit.report.descriptions import read_descriptions
from cortexfit.report.references import REFERENCES

OUTPUT_DIRECTORY = Path(__file__).parent / "reference"
NOTICE = "<!-- docs/generate_reference.py writes this page. Edit the source that it reads. -->"
# The heading of each part of a config, in the page's order.
CONFIG_HEADINGS: dict[type[BaseModel], str] = {
    root.Config: "The top level",
    stimuli.ImageSet: "An image set",
    networks.NetworkConfig: "A network",
    networks.FeatureConfig: "A backbone",
    features.FeatureSet: "A feature set",
    fit.Fit: "A fit",
    fit.Session: "A session",
    readouts.ReadoutConfig: "A readout",
    exciting_images.ExcitingImages: "Exciting images",
    fit.GaudyFigure5Config: "Figure 5",
    search.Search: "A search",
    search.SearchedNetwork: "A searched network",
    search.Dataset: "A dataset",
    search.RdmFile: "An RDM file",
    patterns.PatternFile: "A file of patterns",
    search.SimulatedTarget: "A simulated target",
    plan.Plan: "A plan",
    plan.Rig: "A rig",
    strategies.Strategy: "A strategy",
    strategies.GeneratorConfig: "A generator",
    simulation.Simulation: "A simulation",
    neurons.GaborNeurons: "Gabor neurons",
    neurons.SurrogateNeurons: "Surrogate neurons",
    neurons.CompactNeurons: "Compact V4 neurons",
    neurons.FittedNeurons: "Fitted neurons",
    neurons.Noise: "Trial noise",
    classifier.Classifier: "A classifier",
}
# These keys are derived from others, and a user never writes them.
DERIVED_KEYS = {"builder", "code"}
CONFIG_INTRODUCTION = """\
A config is a YAML file. `cortexfit run` reads the one that `--configfile` names, or else
`./config.yaml`, or else it runs the demo. Paths are relative to the file that names them, and an
unknown key is an error. Where the default is empty, the key is optional, or its meaning says how
the default is chosen."""
OUTPUTS_INTRODUCTION = """\
Every table is a CSV file under `results/`. A column that ends in `_low` or `_high` bounds the
[95% interval](../explanation/intervals.md) of the column of that name. An empty cell means that the
data cannot give the value. Each figure is written as both a PNG and a PDF file. A word in capitals
stands for a name of your own."""


def format_link(model: type[BaseModel]) -> str:
    heading = CONFIG_HEADINGS[model]
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def iterate_types(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from iterate_types(argument)


def format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "" if "by default" in (field.description or "") else "required"
    default = field.get_default(call_default_factory=True)
    if isinstance(default, BaseModel):
        default = getattr(default, "name", None)
    if default is None or default in ([], {}, ()):
        return ""
    return f"`{json.dumps(default, default=str).replace(chr(34), '')}`"


def describe_field(field: FieldInfo) -> str:
    """Return the field's description, its fixed choices, and links to its nested keys."""
    types = list(iterate_types(field.annotation))
    text = field.description or ""
    choices = [value for each in types if get_origin(each) is Literal for value in get_args(each)]
    if any(f"`{choice}`" not in text for choice in choices):
        text += f" The choices include {', '.join(f'`{each}`' for each in dict.fromkeys(choices))}."
    links = [format_link(model) for model in CONFIG_HEADINGS if model in types]
    return f"{text} See {', or '.join(links)}." if links else text


def iterate_config_blocks() -> Iterator[str]:
    yield from ("# Config reference", CONFIG_INTRODUCTION)
    for model, heading in CONFIG_HEADINGS.items():
        yield f"## {heading}"
        summary = " ".join(inspect.getdoc(model).split("\n\n")[0].split())
        fields = {key: each for key, each in model.model_fields.items() if key not in DERIVED_KEYS}
        base = next((each for each in model.__mro__[1:] if each in CONFIG_HEADINGS), None)
        if base:
            summary += f" It also takes the keys of {format_link(base)}."
            fields = {
                key: field
                for key, field in fields.items()
                if key not in base.model_fields
                or field.description != base.model_fields[key].description
            }
        if model is patterns.PatternFile:
            fields = {key: each for key, each in fields.items() if key not in patterns.UNUSED_KEYS}
        yield summary
        rows = [
            f"| `{key}` | {format_default(field)} | {describe_field(field)} |"
            for key, field in fields.items()
        ]
        yield "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows])


def iterate_output_blocks() -> Iterator[str]:
    yield from ("# Figures, tables and their columns", OUTPUTS_INTRODUCTION)
    directory = None
    for result in read_descriptions():
        if result.directory != directory:
            directory = result.directory
            suffix = {".": "", "figures": "figures/"}.get(directory, f"{directory}/NAME/")
            yield f"## In results/{suffix}"
        yield from (f"### `{result.file_name}`", f"**{result.title}.** {result.description}")
        if result.columns:
            rows = [f"| `{name}` | {meaning} |" for name, meaning in result.columns.items()]
            yield "\n".join(["| Column | Meaning |", "|---|---|", *rows])


def iterate_object_blocks(name: str, value: Any, heading_marker: str = "##") -> Iterator[str]:
    """Yield the signature and docstring of `value`, and those of its own public methods."""
    yield f"{heading_marker} `{name}`"
    if inspect.isfunction(value) or inspect.isfunction(value.__init__):
        parameters = [
            str(parameter.replace(annotation=inspect.Parameter.empty))
            for parameter in inspect.signature(value).parameters.values()
            if parameter.name != "self"
        ]
        yield f"```text\n{name}({', '.join(parameters)})\n```"
    summary, _, details = inspect.getdoc(value).partition("\n\n")
    yield summary
    if details:
        yield f"```text\n{details}\n```"
    for base in value.__mro__ if inspect.isclass(value) else ():
        for method_name, method in vars(base).items():
            is_public = base.__module__.startswith("cortexfit") and method_name[0] != "_"
            if (
                is_public
                and inspect.isfunction(method)
                and method.__doc__
                and getattr(value, method_name) is method
            ):
                yield from iterate_object_blocks(f"{name}.{method_name}", method, "###")


def iterate_api_blocks() -> Iterator[str]:
    yield "# Python reference"
    yield (
        "These names are in the module `cortexfit`, except for the class of the models that "
        "`load_model` returns. [Use cortexfit from Python](../how_to/python.md) has examples."
    )
    for name in sorted(cortexfit.__all__, key=lambda name: (name[0].isupper(), name)):
        yield from iterate_object_blocks(name, getattr(cortexfit, name))
    yield from iterate_object_blocks(FittedModel.__name__, FittedModel)


def iterate_citation_blocks() -> Iterator[str]:
    yield "# Citations"
    yield (
        "`CITATION.cff` says how to cite cortexfit itself. The methods section of your report "
        "lists the works that your analysis rests on. These are the main papers and datasets."
    )
    yield "\n".join(f"- {reference}" for reference in REFERENCES.values())


def render_pages() -> dict[str, str]:
    """Return the Markdown of each generated page, by file name."""
    blocks_by_name = {
        "config.md": iterate_config_blocks(),
        "outputs.md": iterate_output_blocks(),
        "api.md": iterate_api_blocks(),
        "citations.md": iterate_citation_blocks(),
    }
    return {name: "\n\n".join([*blocks, NOTICE]) + "\n" for name, blocks in blocks_by_name.items()}


if __name__ == "__main__":
    for file_name, text in render_pages().items():
        (OUTPUT_DIRECTORY / file_name).write_text(text, "utf-8")
