rule check_layers:
    """Check that a study's layers exist, and record the shapes of their features."""
    input:
        parameters=parameter_file("check_layers", lambda w: get_study(w).get_layer_check_settings()),
        networks=lambda w: expand(NETWORK, network=get_study(w).networks),
        weights=lambda w: expand(WEIGHTS, network=get_study(w).networks),
    output:
        shapes=FEATURE_SHAPES,
    log:
        "logs/check_layers/{kind}/{study}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


# Extraction does not depend on this rule, or adding a readout would retrain the others. Having no
# other input and a high priority, it runs first all the same.
rule check_readout:
    """Check that a readout exists and accepts its options."""
    input:
        parameters=parameter_file(
            "check_readout", lambda w: {"readout": get_study(w).get_readout(w.readout)}
        ),
    output:
        check=READOUT_CHECK,
    log:
        "logs/check_readout/{kind}/{study}/{readout}.log",
    priority: VALIDATION_PRIORITY
    localrule: True
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule check_strategies:
    """Try a study's transforms on a sample image, and check its selectors' options."""
    input:
        parameters=parameter_file(
            "check_strategies", lambda w: get_study(w).get_strategy_check_settings()
        ),
        shapes=lambda w: expand(FEATURE_SHAPES, **get_study(w).shape_study),
    output:
        check=STRATEGY_CHECK,
    log:
        "logs/check_strategies/{kind}/{study}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule summarise_inputs:
    """Validate every input without computing features, for `cortexfit check`."""
    input:
        parameters=parameter_file(
            "summarise_inputs", lambda w: project.get_input_summary_settings()
        ),
        images=expand(IMAGE_INDEX, images=inputs.used_image_sets),
        networks=expand(NETWORK, network=inputs.networks),
        shapes=expand(
            FEATURE_SHAPES, zip, **project.list_studies("features", "simulations", "fits")
        ),
        simulation_splits=expand(SIMULATION_SPLIT, simulation=simulations),
        sessions=list_all_sessions,
        fit_splits=expand(SESSION_SPLIT, fit=fits),
        targets=list_all_targets,
        grids=expand(GRID, search=searches),
        checks=list_validation_checks,
    output:
        summary=project.input_summary_file,
    log:
        "logs/summarise_inputs.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
