from cortexfit.workflow.jobs.fits import DEMO_FILES, LEARNING_CURVE_PERCENTS, VOLUME_COLUMNS
from cortexfit.workflow.jobs.inputs import build_name_pattern
from cortexfit.workflow.rule_context import RuleContext

context = RuleContext(config, workflow)
project = context.project

# Each study's wildcard values and settings, by name. See cortexfit.workflow.jobs.
inputs = project.inputs
studies = project.studies
feature_sets = project.feature_sets
simulations = project.simulations
fits = project.fits
searches = project.searches
plans = project.plans.unwritten
classifiers = project.classifiers
figures = project.figures

# `parameter_file(STAGE, FUNCTION)` is the input that holds a job's settings, and that changes when
# they do. `run_stage` calls the function STAGE with those settings and the rule's named files.
parameter_file = context.create_parameter_function
run_stage = context.run_stage
RESOURCES = context.resource_functions

# Input is validated before long work starts, and work that other jobs wait for comes next.
INDEXING_PRIORITY = 20
VALIDATION_PRIORITY = 10
EXTRACTION_PRIORITY = 5
PREREQUISITE_PRIORITY = 1

NAME_PATTERN = "[A-Za-z0-9_.-]+"


wildcard_constraints:
    images=build_name_pattern(inputs.image_sets),
    download=build_name_pattern(inputs.downloads),
    feature_set=build_name_pattern(feature_sets),
    simulation=build_name_pattern(simulations),
    fit=build_name_pattern(fits),
    search=build_name_pattern(searches),
    plan=build_name_pattern(plans),
    classifier=build_name_pattern(classifiers),
    kind=build_name_pattern(studies),
    role="backbone|neurons",
    fold="[0-9]+",
    percent="[0-9]+",
    run="[0-9]+",
    cell=NAME_PATTERN,
    dataset=NAME_PATTERN,
    network=NAME_PATTERN,
    readout=NAME_PATTERN,
    scale=NAME_PATTERN,
    session=NAME_PATTERN,
    strategy=NAME_PATTERN,
    study=NAME_PATTERN,
    target=NAME_PATTERN,
    transform=NAME_PATTERN,


def get_study(wildcards):
    """Return the jobs of a study, in a rule that serves several kinds of study."""
    return studies[wildcards.kind][wildcards.study]


def get_figure_settings(wildcards):
    return figures.jobs[wildcards.figure].settings


def expand_figure_input(pattern, input_name):
    """Return an input function for the files that one input of a paper's figure consists of."""
    return lambda w: expand(pattern, zip, **figures.jobs[w.figure].wildcards[input_name])


def mark_for_report(png):
    return report(png, caption="../report/figure.rst", category="Figures")


def get_generator_features(wildcards):
    if wildcards.kind == "plans":
        return expand(CANDIDATE_FEATURES, plan=wildcards.study)
    transform = simulations[wildcards.study].get_transform_name(wildcards.strategy)
    return expand(FEATURES, simulation=wildcards.study, role="backbone", transform=transform)


def get_generator_training_ids(wildcards):
    if wildcards.kind == "plans":
        return expand(GENERATOR_TRAINING_IDS, plan=wildcards.study)
    return expand(SIMULATION_SPLIT, simulation=wildcards.study)


def list_validation_checks(wildcards):
    files = expand(STRATEGY_CHECK, zip, **project.list_studies("simulations", "plans"))
    for kind in ("simulations", "fits"):
        for name, study in studies[kind].items():
            files += expand(READOUT_CHECK, kind=kind, study=name, readout=study.readouts)
    return files


def list_all_sessions(wildcards):
    files = []
    for name, fit in fits.items():
        files += expand(SESSION_RESPONSES, fit=name, session=fit.sessions)
    return files


def list_fold_predictions(wildcards):
    fit = fits[wildcards.fit]
    return expand(FOLD_PREDICTIONS, fit=fit.name, readout=fit.readouts, fold=fit.folds, percent=100)


def list_all_targets(wildcards):
    files = []
    for name, search in searches.items():
        files += expand(TARGET_RDMS, search=name, dataset=search.datasets)
    return files


def list_default_targets(wildcards):
    outdated_fits = [name for name, fit in fits.items() if fit.list_removed_readout_files()]
    results = expand(RESULT, name=project.list_results())
    return results + expand(REMOVED_READOUTS, fit=outdated_fits)


def write_plan(source_directory, conditions, log):
    project.plans.records.add_plan(Path(conditions).parent.name, Path(source_directory))
    Path(log[0]).write_text(f"Wrote {Path(conditions).parent}.\n")
