# What every job that presents images to the simulated neurons reads.
EXPERIMENT = dict(
    images=lambda w: expand(IMAGE_INDEX, images=simulations[w.simulation].image_set),
    split=SIMULATION_SPLIT,
    neurons=SIMULATED_NEURONS,
    backbone_features=lambda w: expand(
        FEATURES,
        simulation=w.simulation,
        role="backbone",
        transform=simulations[w.simulation].transforms,
    ),
    neuron_features=lambda w: expand(
        FEATURES,
        simulation=w.simulation,
        role="neurons",
        transform=simulations[w.simulation].transforms,
    ),
    # Images that a strategy selects or synthesises are extracted during training.
    networks=lambda w: expand([NETWORK, WEIGHTS], network=simulations[w.simulation].networks),
    fitted_model=lambda w: expand(
        [MODEL, *MODEL_TENSORS], **simulations[w.simulation].get_fitted_model("neurons")
    ),
)


rule train_generator:
    """Train the image generator of a strategy that synthesises, for a simulation or a plan."""
    input:
        parameters=parameter_file(
            "train_generator", lambda w: get_study(w).get_generator_settings(w.strategy)
        ),
        images=lambda w: expand(IMAGE_INDEX, images=get_study(w).image_set),
        networks=lambda w: expand([NETWORK, WEIGHTS], network=get_study(w).networks),
        features=get_generator_features,
        training_ids=get_generator_training_ids,
    output:
        generator=GENERATOR,
    log:
        "logs/train_generator/{kind}/{study}/{strategy}.log",
    priority: PREREQUISITE_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


# Training uses one thread: runs scale better in parallel, and round alike on any number of cores.
rule tune_rate:
    """Tune one readout's learning rate under one strategy, on validation images."""
    input:
        **EXPERIMENT,
        parameters=parameter_file(
            "tune_rate",
            lambda w: simulations[w.simulation].get_tuning_settings(w.readout, w.strategy),
        ),
        generator=lambda w: expand(
            GENERATOR,
            kind="simulations",
            study=w.simulation,
            strategy=simulations[w.simulation].list_synthesis_strategies(only=w.strategy),
        ),
        checks=lambda w: expand(
            READOUT_CHECK, kind="simulations", study=w.simulation, readout=w.readout
        ),
    output:
        rate=TUNED_RATE,
    log:
        "logs/tune_rate/{simulation}/{readout}/{strategy}.log",
    priority: PREREQUISITE_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule train_run:
    """Train one readout session by session under each strategy, and score it on the test images."""
    input:
        **EXPERIMENT,
        parameters=parameter_file(
            "train_run", lambda w: simulations[w.simulation].get_run_settings(w.readout, w.run)
        ),
        generators=lambda w: expand(
            GENERATOR,
            kind="simulations",
            study=w.simulation,
            strategy=simulations[w.simulation].list_synthesis_strategies(),
        ),
        rates=lambda w: expand(
            TUNED_RATE,
            simulation=w.simulation,
            readout=w.readout,
            strategy=simulations[w.simulation].list_tuned_strategies(w.readout),
        ),
        checks=lambda w: expand(
            READOUT_CHECK, kind="simulations", study=w.simulation, readout=w.readout
        ),
    output:
        curves=RUN_CURVES,
        examples=RUN_EXAMPLES,
    log:
        "logs/train_run/{simulation}/{readout}/run{run}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule evaluate_simulation:
    """Gather a simulation's runs into its learning curves and its summary."""
    input:
        parameters=parameter_file(
            "evaluate_simulation", lambda w: simulations[w.simulation].get_evaluation_settings()
        ),
        runs=lambda w: expand(
            RUN_CURVES,
            simulation=w.simulation,
            readout=simulations[w.simulation].readouts,
            run=simulations[w.simulation].runs,
        ),
    output:
        curves=CURVES,
        summary=f"{SIMULATION_RESULTS}/summary.csv",
    log:
        "logs/evaluate_simulation/{simulation}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_simulation:
    """Plot a simulation's learning curves."""
    input:
        parameters=parameter_file("draw_simulation"),
        curves=CURVES,
    output:
        pdf=f"{SIMULATION_RESULTS}/curves.pdf",
        png=mark_for_report(f"{SIMULATION_RESULTS}/curves.png"),
    log:
        "logs/draw_simulation/{simulation}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
