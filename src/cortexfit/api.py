"""The workflow and saved models, from Python."""

import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any

from cortexfit.config.loader import load_config
from cortexfit.errors import InputError, suggest_names
from cortexfit.workflow.launcher import run_snakemake
from cortexfit.workflow.project import Project

if TYPE_CHECKING:
    import pandas as pd

ConfigSource = str | Path | Mapping[str, Any]


def run(config: ConfigSource, targets: Sequence[str] = ()) -> Path:
    """Bring results up to date, as `cortexfit run` does, on all cores.

    Parameters
    ----------
    config
        A YAML file, or a mapping whose paths are relative to the working directory.
    targets
        Paths under the results directory, such as "fits/mine/neurons.csv". The default is all.

    Returns
    -------
    Path
        The results directory.

    Raises
    ------
    InputError
        If the config, an input file or a target is invalid.
    """
    project = Project(load_config(config))
    for notice in project.plans.notices:
        warnings.warn(notice, stacklevel=2)
    for target in targets:
        _validate_target(target, project)
    target_paths = [str(project.results / target) for target in targets]
    with _open_as_file(config) as config_file:
        run_snakemake([f"--configfile={config_file}", "--quiet=all", "--", *target_paths])
    return project.results


def _validate_target(target: str, project: Project) -> None:
    cell_match = re.fullmatch(r"searches/([^/]+)/cells/[\w.-]+\.csv", target)
    if cell_match and cell_match[1] in project.searches:
        return
    valid_targets = project.list_results()
    valid_targets += [name.removesuffix("/model.json") for name in valid_targets]
    valid_targets += [name for fit in project.fits.values() for name in fit.list_optional_results()]
    valid_targets += [f"plans/{name}/conditions.csv" for name in project.plans.written_names]
    if target.rstrip("/") not in valid_targets:
        raise InputError(f"There is no target {target!r}. {suggest_names(target, valid_targets)}")


@contextmanager
def _open_as_file(config: ConfigSource) -> Iterator[Path]:
    """Yield the config's file. A mapping is written to the working directory, to keep its paths."""
    if not isinstance(config, Mapping):
        yield Path(config)
        return
    with NamedTemporaryFile(
        "w", encoding="utf-8", prefix=".config-", suffix=".json", dir="."
    ) as file:
        json.dump(config, file, ensure_ascii=False, default=_convert_to_json)
        file.flush()
        yield Path(file.name)


def _convert_to_json(value: Any) -> Any:
    """Convert mappings, NumPy values, paths and dates."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def predict(model: str | Path, images: str | Path, trust_code: bool = False) -> "pd.DataFrame":
    """Predict a saved model's responses.

    Parameters
    ----------
    model
        The model's directory.
    images
        An image, a directory of images or a zip.
    trust_code
        Whether to import the plug-in network or readout that the model was made with.

    Returns
    -------
    pandas.DataFrame
        The column `image`, and then a column for each neuron.
    """
    import numpy as np
    import pandas as pd

    from cortexfit.io.image_files import open_images
    from cortexfit.progress import report_progress
    from cortexfit.readouts.fitted_model import PREDICTION_BATCH_SIZE, load_model

    files, names = open_images(Path(images))
    fitted_model = load_model(model, "auto", trust_code)
    batches = []
    for start in report_progress(
        range(0, len(names), PREDICTION_BATCH_SIZE), "predicting", "batch"
    ):
        batch_names = names[start : start + PREDICTION_BATCH_SIZE]
        batches.append(fitted_model.predict([files.read(name) for name in batch_names]))
    table = pd.DataFrame(np.concatenate(batches), columns=fitted_model.neurons)
    table.insert(0, "image", names, allow_duplicates=True)
    return table
