# What determines which images a plan can still use.
PLAN_HISTORY = dict(
    images=lambda w: expand(IMAGE_INDEX, images=plans[w.plan].image_set),
    earlier_plans=lambda w: expand(CHOSEN_STIMULI, plan=plans[w.plan].earlier_plans),
    split=lambda w: expand(SESSION_SPLIT, fit=plans[w.plan].fits),
    responses=lambda w: expand(
        SESSION_RESPONSES, fit=plans[w.plan].fits, session=plans[w.plan].sessions
    ),
    session_images=lambda w: expand(IMAGE_INDEX, images=plans[w.plan].session_image_sets),
    network=lambda w: expand(NETWORK, network=plans[w.plan].networks),
    weights=lambda w: expand(WEIGHTS, network=plans[w.plan].networks),
    checks=lambda w: expand(STRATEGY_CHECK, kind="plans", study=w.plan),
)


rule extract_candidates:
    """Cache the features of the images that a plan selects from."""
    input:
        **PLAN_HISTORY,
        parameters=parameter_file(
            "extract_candidates", lambda w: plans[w.plan].get_candidate_settings()
        ),
    output:
        features=CANDIDATE_FEATURES,
        training_ids=GENERATOR_TRAINING_IDS,
    log:
        "logs/extract_candidates/{plan}.log",
    priority: EXTRACTION_PRIORITY
    threads: lambda w: context.divide_cores(len(plans))
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule choose_stimuli:
    """Choose a plan's images, and render them with the files for the rig."""
    input:
        **PLAN_HISTORY,
        parameters=parameter_file(
            "choose_stimuli", lambda w: plans[w.plan].get_selection_settings()
        ),
        candidate_features=lambda w: (
            expand(CANDIDATE_FEATURES, plan=w.plan) if plans[w.plan].config.strategy.select else []
        ),
        session_features=lambda w: expand(
            SESSION_FEATURES, fit=plans[w.plan].selecting_fits, session=plans[w.plan].sessions
        ),
        model=lambda w: expand(MODEL, fit=plans[w.plan].fits, readout=plans[w.plan].readouts),
        tensors=lambda w: expand(
            MODEL_TENSORS, fit=plans[w.plan].fits, readout=plans[w.plan].readouts
        ),
        scores=lambda w: expand(NEURON_SCORES, fit=plans[w.plan].scored_fits),
        generator=lambda w: expand(
            GENERATOR, kind="plans", study=w.plan, strategy=plans[w.plan].generators
        ),
    output:
        plan_directory=directory(CHOSEN_STIMULI),
    log:
        "logs/choose_stimuli/{plan}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


# The wildcard matches only plans that are not written yet, so Snakemake never replaces one.
rule publish_plan:
    """Copy a new plan into its record and the results. This happens once for each name."""
    input:
        plan_directory=CHOSEN_STIMULI,
        # Writing one plan changes the history of the others, so all are chosen first.
        all_plans=expand(CHOSEN_STIMULI, plan=plans),
    output:
        conditions=CONDITIONS,
    log:
        "logs/publish_plan/{plan}.log",
    localrule: True
    run:
        write_plan(input.plan_directory, output.conditions, log)


# A written plan can still be requested: its path is the name of a rule that has nothing to do.
for written_conditions in expand(CONDITIONS, plan=project.plans.written_names):

    rule:
        """Leave this written plan as it is."""
        name:
            written_conditions
        localrule: True
