"""A config's studies, directories and result files."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cortexfit.config.root import Config
from cortexfit.report.methods import format_methods
from cortexfit.storage.atomic import read_json
from cortexfit.storage.workspace import Workspace
from cortexfit.workflow.jobs.feature_sets import FeatureSetJobs
from cortexfit.workflow.jobs.fits import create_fit_jobs
from cortexfit.workflow.jobs.inputs import Settings, SharedInputs
from cortexfit.workflow.jobs.papers import ClassifierJobs, PaperFigures
from cortexfit.workflow.jobs.plans import Plans
from cortexfit.workflow.jobs.searches import SearchJobs
from cortexfit.workflow.jobs.simulations import SimulationJobs
from cortexfit.workflow.resources import StudySize

REPORTED_TABLES = (
    "summary.csv",
    "differences.csv",
    "advice.csv",
    "backbones.csv",
    "neurons.csv",
    "layers.csv",
    "timecourse.csv",
    "heldout.csv",
    "transfer.csv",
    "ceilings.csv",
    "league.csv",
    "claims.csv",
)
# These results are reported only by a config that replicates the papers.
PAPER_RESULT_PATTERN = re.compile(r"claims\.csv|figures/(gaudy_fig|gaudy_supp|search_).*")
# The wildcard that names a study, by the kind of study.
STUDY_WILDCARDS = {
    "features": "feature_set",
    "simulations": "simulation",
    "fits": "fit",
    "searches": "search",
    "plans": "plan",
    "classifiers": "classifier",
}


class Project:
    """Raises InputError for any mistake that can be found without decoding an input file.

    Attributes
    ----------
    results, work_directory : Path
        The directories of the results, and of this project's intermediate files.
    studies : dict
        The jobs of each study, by kind and name.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.results = config.results
        self.work_directory = _get_work_directory(config.results, config.cache)
        project_directory = Path(os.path.abspath(config.results)).parent  # noqa: PTH100
        self.workspace = Workspace(config.cache, project_directory, config.device, config.precision)
        self.inputs = inputs = SharedInputs(config, self.workspace)
        self.feature_sets = {
            name: FeatureSetJobs(name, feature_set, inputs)
            for name, feature_set in config.features.items()
        }
        self.fits = create_fit_jobs(config, inputs)
        self.simulations = {
            name: SimulationJobs(name, config, inputs) for name in config.simulations
        }
        self.searches = {name: SearchJobs(name, config, inputs) for name in config.searches}
        self.classifiers = {
            name: ClassifierJobs(name, config, inputs) for name in config.classifiers
        }
        self.plans = Plans(config, inputs, self.fits)
        self.figures = PaperFigures(config, self.simulations, self.fits, self.classifiers)
        self.studies: dict[str, Mapping[str, Any]] = {
            "features": self.feature_sets,
            "simulations": self.simulations,
            "fits": self.fits,
            "searches": self.searches,
            "plans": self.plans.unwritten,
            "classifiers": self.classifiers,
        }

    @property
    def input_summary_file(self) -> Path:
        return self.work_directory / "check" / "inputs.json"

    def list_results(self) -> list[str]:
        """Return every file that a complete run writes, relative to the results directory."""
        names = []
        for kind in ("features", "simulations", "searches", "fits"):
            for study in self.studies[kind].values():
                names += study.list_results()
        return [
            *names,
            *self.figures.list_results(),
            *self.plans.list_results(),
            "claims.csv",
            "report.html",
        ]

    def list_reported_results(self) -> list[str]:
        """Return the tables and whole figures that the report shows."""
        panels = {f"figures/{stem}.png" for stem, job in self.figures.jobs.items() if job.is_panel}
        names = [
            name
            for name in self.list_results()
            if name.rpartition("/")[2] in REPORTED_TABLES
            or (name.endswith(".png") and name not in panels)
        ]
        if self.config.is_replication:
            return names
        return [name for name in names if not PAPER_RESULT_PATTERN.fullmatch(name)]

    def list_studies(self, *kinds: str) -> dict[str, list[str]]:
        """Return the `kind` and `study` wildcards of all studies of `kinds`, as aligned lists."""
        pairs = [(kind, name) for kind in kinds for name in self.studies[kind]]
        return {"kind": [kind for kind, _ in pairs], "study": [name for _, name in pairs]}

    def get_report_settings(self) -> Settings:
        split_schemes = {name: fit.scheme for name, fit in self.fits.items()}
        return {
            "result_names": self.list_reported_results(),
            "config": json.loads(self.config.model_dump_json(exclude_none=True)),
            "methods": format_methods(self.config, split_schemes),
        }

    def get_input_summary_settings(self) -> Settings:
        studies: list[Any] = [
            *self.feature_sets.values(),
            *self.simulations.values(),
            *self.fits.values(),
        ]
        return {"stores": [store for study in studies for store in study.list_store_estimates()]}

    def measure_study(self, wildcards: Mapping[str, str], split_file: Any) -> StudySize:
        """Return the size of a job's study. A fit's neurons are counted in its `split_file`."""
        if "images" in wildcards:
            return StudySize(self.inputs.count_images(wildcards["images"]))
        if "study" in wildcards:
            return self.studies[wildcards["kind"]][wildcards["study"]].size
        if "fit" in wildcards and split_file:
            with suppress(FileNotFoundError):  # Snakemake asks again once the file exists.
                split = read_json(Path(split_file))
                return StudySize(split["image_count"], split["neuron_count"])
        for kind, wildcard in STUDY_WILDCARDS.items():
            if wildcard in wildcards:
                return self.studies[kind][wildcards[wildcard]].size
        return StudySize(
            cell_count=sum(search.size.cell_count for search in self.searches.values())
        )


def _get_work_directory(results: Path, cache: Path) -> Path:
    """Return the directory of the intermediate files that are named after studies.

    Projects that share a cache can use the same names, so each gets a directory of its own.
    """
    absolute_results = Path(os.path.abspath(results))  # noqa: PTH100 (resolve would follow links)
    if absolute_results == Path(os.path.abspath(cache)).parent / "results":  # noqa: PTH100
        return cache
    parts = [re.sub("[{}]", "_", part) for part in absolute_results.parts[1:]]
    return cache.joinpath("projects", *parts)
