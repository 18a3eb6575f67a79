"""The `cortexfit` command. Each subcommand imports what it needs, so that --help is instant."""

import os
import re
import sys
import textwrap
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from cortexfit import __version__, bundle
from cortexfit.errors import InputError, WorkflowError, suggest_names
from cortexfit.workflow.process_setup import configure_process

MAX_LISTED_TEMPLATES = 30
# With these options, Snakemake's description of each job is needed, or the user has chosen.
DETAIL_OPTION_PATTERN = re.compile(r"-[a-z]*[nq]|--(dry|quiet|verbose|profile|executor)")

app = typer.Typer(
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def handle_global_options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Match networks to visual cortex, and fit neurons from the fewest images."""
    if version:
        print(__version__)


@app.command("run", options_metavar="[OPTIONS] [TARGETS]...")
def run_workflow() -> None:
    """Bring the results of a config up to date, and write results/report.html.

    Only what is missing or outdated is computed, so an interrupted run resumes. The config is
    ./config.yaml, or else the demo. Name result files as TARGETS to make only those.

    \b
    --configfile FILE   Use this config.
    --cores N           Use this many cores, by default all.
    --dry-run           List the jobs without running them.
    --forcerun RULE     Run a rule again. --list-rules describes them all.
    --profile DIRECTORY Run on a cluster. `cortexfit init slurm` writes a profile.

    Every other option is passed to Snakemake, and `snakemake --help` describes it.
    """
    _execute_snakemake([])


def _execute_snakemake(arguments: list[str]) -> NoReturn:
    """Replace this process by Snakemake."""
    from cortexfit.workflow.launcher import build_snakemake_command

    if re.search(r"(-q|--quiet)[ =]all\b", " ".join(arguments)):
        os.environ["TQDM_DISABLE"] = "1"
    if sys.stderr.isatty() and not any(map(DETAIL_OPTION_PATTERN.match, arguments)):
        # A terminal shows each job's progress, without the lists of its files.
        arguments = ["--quiet=rules", *arguments]
    os.execv(sys.executable, build_snakemake_command(arguments))


def _list_templates() -> dict[str, Path]:
    templates = {file.stem: file for file in sorted(bundle.CONFIGS.glob("*.yaml"))}
    return templates | {"slurm": bundle.ROOT / bundle.SLURM_PROFILE}


def _describe_templates() -> str:
    """Tabulate the first sentence of each template's opening comment. \\b prevents rewrapping."""
    lines = ["\b", "Templates:"]
    for name, file in _list_templates().items():
        comment = " ".join(file.read_text("utf-8").replace("#", "").split())
        sentence = re.split(r"(?<=[.?])(?<!al\.) ", comment)[0]
        indent = f"  {name:26}"
        lines += textwrap.wrap(sentence, 100, initial_indent=indent, subsequent_indent=" " * 28)
    return "\n".join(lines)


@app.command("init", epilog=_describe_templates())
def write_template(
    template: Annotated[str, typer.Argument(help="One of the templates below.")] = "simulation",
    output: Annotated[
        Path | None, typer.Option(help="The file to write, by default config.yaml.")
    ] = None,
) -> None:
    """Write a commented config to start from, or with `slurm` a cluster profile."""
    templates = _list_templates()
    name = template.lower()
    if name not in templates:
        suggestion = suggest_names(template, templates, MAX_LISTED_TEMPLATES)
        raise InputError(f"There is no template {template!r}. {suggestion}")
    output = output or (bundle.SLURM_PROFILE if name == "slurm" else Path("config.yaml"))
    if output.exists():
        raise InputError(f"{output} already exists. Move it, or give another --output.")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(templates[name].read_bytes())
    next_command = f"run --profile {output.parent}" if name == "slurm" else f"check {output}"
    print(f"Wrote {output}. Edit it, then: cortexfit {next_command}")


@app.command("cache")
def report_cache(
    directory: Annotated[Path, typer.Argument()] = Path("cache"),
    free: Annotated[bool, typer.Option("--free", help="Delete the parts marked *.")] = False,
) -> None:
    """Show what the cache holds, or free its arrays. Results, models and plans are kept."""
    from cortexfit.storage.cache_usage import free_cache, measure_cache

    parts = measure_cache(directory)
    for part in parts:
        marker = " *" if part.is_removable else ""
        print(f"{part.byte_count / 1e6:12,.1f} MB  {part.name}{marker}")
    removable_mb = sum(part.byte_count for part in parts if part.is_removable) / 1e6
    if free:
        free_cache(directory)
        print(f"Freed {removable_mb:,.1f} MB.")
    else:
        print(f"--free deletes the {removable_mb:,.1f} MB marked *.")


@app.command("check")
def check_inputs(config: Annotated[Path, typer.Argument()] = Path("config.yaml")) -> None:
    """Validate a config and every input; print what it means and what it needs."""
    from cortexfit.checking import check_config

    for line in check_config(config):
        print(line, flush=True)


@app.command("gaudy")
def write_gaudy_images(
    source: Path,
    dest: Path,
    threshold: Annotated[str, typer.Option(help="mean, channel or median.")] = "mean",
) -> None:
    """Write each image's gaudy version, at its own size, as DEST/<stem>.png."""
    from cortexfit.images import export, transforms

    transform_by_threshold = {
        "mean": transforms.make_gaudy,
        "channel": transforms.make_gaudy_by_channel,
        "median": transforms.make_gaudy_by_median,
    }
    if threshold.lower() not in transform_by_threshold:
        suggestion = suggest_names(threshold, transform_by_threshold)
        raise InputError(f"There is no threshold {threshold!r}. {suggestion}")
    count = export.write_transformed_images(source, dest, transform_by_threshold[threshold.lower()])
    print(f"Wrote {count} images to {dest}.")


@app.command("layers")
def list_layers(
    network: str,
    image_size: Annotated[int | None, typer.Option(min=8, max=2048)] = None,
    blocks: Annotated[bool, typer.Option("--blocks", help="Only each block's output.")] = False,
) -> None:
    """List a network's layers and their shapes. Downloads nothing."""
    from cortexfit.config.base import parse_config
    from cortexfit.config.networks import NetworkConfig
    from cortexfit.networks.layers import get_layer_shapes, list_block_layers
    from cortexfit.networks.loading import build_network

    built_network = build_network(parse_config(NetworkConfig, network))
    shapes = get_layer_shapes(built_network, image_size)
    names = list_block_layers(built_network.module, shapes) if blocks else list(shapes)
    name_width = max(map(len, names), default=0)
    input_size = image_size or built_network.input_size
    print(f"{'layer':{name_width}}  channels x height x width, for {input_size} pixels")
    for name in names:
        height, width, channels = shapes[name]
        print(f"{name:{name_width}}  {channels} x {height} x {width}")


@app.command("predict")
def predict_responses(
    model: Path,
    images: Path,
    out: Path,
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Import the model's own network or readout code.")
    ] = False,
) -> None:
    """Predict a saved model's responses to an image, directory or zip, into the CSV file OUT."""
    from cortexfit import api
    from cortexfit.io.result_tables import write_table

    if out.suffix.lower() != ".csv":
        raise InputError(f"{out} is not a CSV file. Give an OUT that ends in .csv.")
    table = api.predict(model, images, trust_code)
    write_table(table, out)
    print(f"Wrote {table.shape[1] - 1} neurons' responses to {len(table)} images to {out}.")


def main() -> None:
    if sys.argv[1:2] == ["run"] and not {"-h", "--help"} & set(sys.argv):
        _execute_snakemake(sys.argv[2:])  # Typer would consume "--".
    configure_process()
    try:
        app()
    except (InputError, WorkflowError, OSError) as error:
        sys.exit(f"cortexfit: {error}")
