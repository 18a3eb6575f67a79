"""The table of stages. Each is a function and a Snakemake rule of the same name."""

from enum import Enum, auto
from typing import NamedTuple


class Gpu(Enum):
    """How a stage uses the configured device."""

    NEVER = auto()
    # Runs on the CPU under `device: cuda` if a cluster profile gives its rule no GPU.
    IF_AVAILABLE = auto()
    REQUIRED = auto()


class Stage(NamedTuple):
    """Where a stage is defined, and how it runs.

    Attributes
    ----------
    module
        The module under `cortexfit` that defines the function.
    version
        Increase it whenever a change alters the stage's numbers. None, for plots and reports, uses
        a digest of the source code instead.
    loads_network
        Whether the stage imports timm on demand. The fork server then imports it once for all jobs.
    """

    module: str
    version: int | None = 1
    gpu: Gpu = Gpu.NEVER
    loads_network: bool = False


STAGES = {
    # Inputs and checks
    "download": Stage("studies.downloads"),
    "fetch_weights": Stage("studies.downloads", loads_network=True),
    "index_images": Stage("studies.images"),
    "check_layers": Stage("studies.checks", 2, loads_network=True),
    "check_readout": Stage("studies.checks", loads_network=True),
    "check_strategies": Stage("studies.checks"),
    "summarise_inputs": Stage("studies.input_summary", None),
    "extract_feature_set": Stage("studies.feature_sets", 1, Gpu.REQUIRED, loads_network=True),
    # Simulations
    "split_images": Stage("studies.simulation.splits", 2),
    "transform_images": Stage("studies.simulation.extraction"),
    "extract_features": Stage("studies.simulation.extraction", 2, Gpu.REQUIRED, loads_network=True),
    "select_examples": Stage("studies.simulation.extraction"),
    "calibrate_neurons": Stage("studies.simulation.experiment", 2),
    "train_generator": Stage("studies.generators", 2, Gpu.REQUIRED, loads_network=True),
    "tune_rate": Stage("studies.simulation.training", 2, Gpu.REQUIRED),
    "train_run": Stage("studies.simulation.training", 4, Gpu.REQUIRED),
    "evaluate_simulation": Stage("studies.simulation.evaluation", 4),
    "draw_simulation": Stage("studies.simulation.plots", None),
    "draw_league": Stage("studies.simulation.league", None),
    # Fits
    "write_demo_session": Stage("studies.fit.demo_session"),
    "read_session": Stage("studies.fit.sessions", 4),
    "split_sessions": Stage("studies.fit.splits", 2),
    "extract_session": Stage("studies.fit.sessions", 2, Gpu.REQUIRED, loads_network=True),
    "check_network_provenance": Stage("studies.fit.provenance"),
    "read_prior": Stage("studies.fit.priors"),
    "predict_held_out": Stage("studies.fit.training", 4, Gpu.REQUIRED),
    "fit_model": Stage("studies.fit.training", 4, Gpu.REQUIRED),
    "predict_from_candidates": Stage("studies.fit.backbone_comparison", 2, Gpu.IF_AVAILABLE),
    "score_candidates": Stage("studies.fit.backbone_comparison"),
    "draw_backbones": Stage("studies.fit.backbone_plots", None),
    "locate_receptive_fields": Stage("studies.fit.receptive_fields"),
    "score_fit": Stage("studies.fit.scoring", 3),
    "export_predictions": Stage("studies.fit.prediction_files"),
    "write_score_volumes": Stage("studies.fit.volumes"),
    "compute_learning_curve": Stage("studies.fit.learning_curve", 3),
    "write_exciting_images": Stage("studies.fit.exciting_images", 1, Gpu.IF_AVAILABLE),
    "draw_exciting_images": Stage("studies.fit.exciting_plots", None),
    "compute_neuron_maps": Stage("studies.fit.neuron_maps", 2, Gpu.IF_AVAILABLE),
    "draw_learning": Stage("studies.fit.plots", None),
    "draw_population": Stage("studies.fit.population_plots", None),
    "draw_neurons": Stage("studies.fit.plots", None),
    "archive_removed_readouts": Stage("studies.fit.removed_readouts"),
    # Searches
    "read_targets": Stage("studies.search.inputs", 4),
    "list_layers": Stage("studies.search.inputs", loads_network=True),
    "define_grid": Stage("studies.search.grid"),
    "compute_rdms": Stage("studies.search.extraction", 1, Gpu.REQUIRED, loads_network=True),
    "compute_plain_rdms": Stage("studies.search.extraction", 1, Gpu.IF_AVAILABLE),
    "compute_cell_rdms": Stage("studies.search.extraction", 1, Gpu.IF_AVAILABLE),
    "score_cells": Stage("studies.search.scoring"),
    "score_one_cell": Stage("studies.search.scoring"),
    "summarise_factors": Stage("studies.search.scoring", 2),
    "choose_models": Stage("studies.search.model_selection", 4),
    "compute_model_rdms": Stage("studies.search.model_export", 2, Gpu.IF_AVAILABLE),
    "compare_layers": Stage("studies.search.layers"),
    "compute_time_courses": Stage("studies.search.time_courses"),
    "export_brain_rdms": Stage("studies.search.rdm_export"),
    "export_model_rdms": Stage("studies.search.rdm_export"),
    "write_submission": Stage("studies.search.model_export"),
    "draw_factors": Stage("studies.search.plots", None),
    "draw_depth": Stage("studies.search.plots", None),
    "draw_layers": Stage("studies.search.score_plots", None),
    "draw_heldout": Stage("studies.search.score_plots", None),
    "draw_time_courses": Stage("studies.search.time_course_plots", None),
    "draw_rdms": Stage("studies.search.rdm_plots", None),
    # Plans
    "extract_candidates": Stage("studies.plan.stages", 1, Gpu.IF_AVAILABLE, loads_network=True),
    "choose_stimuli": Stage("studies.plan.stages", 4, Gpu.REQUIRED),
    # The papers
    "probe_simulation": Stage("papers.cowley2020.probes", 1, Gpu.REQUIRED),
    "compare_gaudiness": Stage("papers.cowley2020.gaudiness_comparison", 2, Gpu.REQUIRED),
    "compare_true_gaudy": Stage("papers.cowley2020.true_gaudy_comparison", 5, Gpu.REQUIRED),
    "fetch_cifar": Stage("papers.cowley2020.classifiers"),
    "train_classifier": Stage("papers.cowley2020.classifiers", 1, Gpu.REQUIRED),
    "draw_gaudy_figure": Stage("papers.cowley2020.stages", None),
    "draw_panels": Stage("papers.cowley2020.stages", None),
    "draw_conditions": Stage("papers.cowley2020.conditions", None),
    "draw_figure_5": Stage("papers.cowley2020.stages", None),
    "draw_true_gaudy": Stage("papers.cowley2020.stages", None),
    "draw_classifiers": Stage("papers.cowley2020.stages", None),
    "draw_search_paper": Stage("papers.jozwik2019.stages", None),
    "judge_search_claims": Stage("papers.jozwik2019.stages", None),
    "judge_claims": Stage("papers.stages", None),
    "write_report": Stage("report.stage", None),
}
