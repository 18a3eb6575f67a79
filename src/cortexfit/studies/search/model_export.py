"""The selected models as files: their weights, their RDMs, and Algonauts 2019 submissions."""

import re
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd
import scipy.io
from scipy.spatial.distance import squareform

from cortexfit.io.result_tables import concatenate_tables, write_table
from cortexfit.rsa.cells import FACTORS
from cortexfit.rsa.combination import WeightedRdmModel
from cortexfit.rsa.image_rdms import IMAGE_RDM_NAMES
from cortexfit.storage.atomic import read_json, write_arrays, write_atomically, write_json
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.search.grid import Grid

SUBMITTED_MODEL = "top5"
# Replaces the descriptive text of a MAT file, in which SciPy writes the current time.
MAT_HEADER = b"MATLAB 5.0 MAT-file".ljust(116)


def write_models(
    grid: Grid, models: dict[str, dict[str, WeightedRdmModel]], table: Path, weights: Path
) -> None:
    """Write `models` (by target and name) as a table, and as JSON for `compute_model_rdms`."""
    tables = []
    records = []
    for target, target_models in models.items():
        for name, model in target_models.items():
            cells = grid.cells.iloc[model.cells]
            terms = cells.assign(weight=model.weights)
            image_weights = None
            if model.image_weights is not None:
                image_weights = model.image_weights.tolist()
                image_terms = pd.DataFrame({"cell": IMAGE_RDM_NAMES, "weight": image_weights})
                terms = pd.concat([terms, image_terms.query("weight > 0")])
            tables.append(terms.assign(target=target, model=name))
            records.append(
                {
                    "name": f"{target}/{name}",
                    "cells": model.cells.tolist(),
                    "weights": model.weights.tolist(),
                    "image_weights": image_weights,
                }
            )
    write_table(concatenate_tables(tables, ["target", "model", "weight", "cell", *FACTORS]), table)
    write_json(weights, records)


def compute_model_rdms(*, grid: Path, weights: Path, rdms: Path, workspace: Workspace) -> None:
    """Write each model's square RDM on each dataset, under the key DATASET/TARGET/MODEL.

    A dataset without targets is not part of the grid's RDMs, so its cells are computed here.
    """
    search_grid = Grid.load(grid, workspace)
    models = {
        record["name"]: WeightedRdmModel(
            np.array(record["cells"], int),
            np.array(record["weights"]),
            record["image_weights"] and np.array(record["image_weights"]),
        )
        for record in read_json(weights)
    }
    all_cells = np.unique([cell for model in models.values() for cell in model.cells])
    arrays = {}
    for dataset, stimuli in search_grid.stimuli.items():
        if models:  # One forward pass then serves all of them.
            search_grid.get_rdms(dataset, all_cells)
        arrays[f"{dataset}/images"] = np.array(stimuli.names)
        for name, model in models.items():
            rdm = search_grid.compute_model_rdm(dataset, model)
            if model.image_weights is not None:
                rdm = rdm - rdm.min()
            arrays[f"{dataset}/{name}"] = squareform(rdm, checks=False)
    write_arrays(rdms, **arrays)


def write_submission(
    *, dataset: str, target_keys: dict[str, str | None], rdms: Path, submission: Path
) -> None:
    """Write a zip of submit_fmri.mat and submit_meg.mat.

    `target_keys` gives the variable that holds each target in the brain data's file. The submitted
    variable takes that name if no other target has it.
    """
    variables_by_file: dict[str, dict[str, np.ndarray]] = {}
    with np.load(rdms) as arrays:
        for target, key in target_keys.items():
            array_name = f"{dataset}/{target}/{SUBMITTED_MODEL}"
            if array_name not in arrays:  # The target is time-resolved.
                continue
            variable = re.sub(r"\W", "_", f"{target}_RDMs")
            if key and list(target_keys.values()).count(key) == 1:
                variable = key
            track = "meg" if "meg" in f"{target} {variable}".lower() else "fmri"
            variables = variables_by_file.setdefault(f"submit_{track}.mat", {})
            variables[variable] = arrays[array_name]
    with write_atomically(submission) as temporary_path, ZipFile(temporary_path, "w") as archive:
        for name, variables in variables_by_file.items():
            content = BytesIO()
            scipy.io.savemat(content, variables)
            data = MAT_HEADER + content.getvalue()[len(MAT_HEADER) :]
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
