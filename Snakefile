from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/paths.smk"
include: "workflow/rules/downloads.smk"
include: "workflow/rules/images.smk"
include: "workflow/rules/checks.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/responses.smk"
include: "workflow/rules/simulations.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/physiology.smk"
include: "workflow/rules/searches.smk"
include: "workflow/rules/plans.smk"
include: "workflow/rules/papers.smk"
include: "workflow/rules/report.smk"


report: "workflow/report/workflow.rst"


onstart:
    context.prepare_execution()


onsuccess:
    context.announce_results()


rule all:
    """Write every result of the config."""
    default_target: True
    input:
        list_default_targets,
    localrule: True
