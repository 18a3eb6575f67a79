rule write_demo_session:
    """Simulate the images and spike counts of `dataset: demo`."""
    input:
        parameters=parameter_file("write_demo_session"),
    output:
        images=DOWNLOAD.format(download=DEMO_FILES["images"]),
        responses=DOWNLOAD.format(download=DEMO_FILES["responses"]),
    log:
        "logs/write_demo_session.log",
    priority: INDEXING_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule read_session:
    """Read one session's recorded responses, and join them to its images."""
    input:
        parameters=parameter_file(
            "read_session", lambda w: fits[w.fit].get_session_settings(w.session)
        ),
        images=lambda w: expand(IMAGE_INDEX, images=fits[w.fit].sessions[w.session].image_set),
        download=lambda w: expand(DOWNLOAD, download=fits[w.fit].sessions[w.session].downloads),
    output:
        responses=SESSION_RESPONSES,
    log:
        "logs/read_session/{fit}/{session}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule split_sessions:
    """Assign a fit's images to folds, keeping near-duplicates together."""
    input:
        parameters=parameter_file("split_sessions", lambda w: fits[w.fit].get_split_settings()),
        images=lambda w: expand(IMAGE_INDEX, images=fits[w.fit].image_sets),
        responses=lambda w: expand(SESSION_RESPONSES, fit=w.fit, session=fits[w.fit].sessions),
    output:
        split=SESSION_SPLIT,
    log:
        "logs/split_sessions/{fit}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule calibrate_neurons:
    """Select a simulation's neurons, and measure the mean and s.d. of their responses."""
    input:
        parameters=parameter_file(
            "calibrate_neurons", lambda w: simulations[w.simulation].get_calibration_settings()
        ),
        download=lambda w: expand(DOWNLOAD, download=simulations[w.simulation].downloads),
        images=lambda w: expand(IMAGE_INDEX, images=simulations[w.simulation].image_set),
        split=SIMULATION_SPLIT,
        networks=lambda w: expand(
            [NETWORK, WEIGHTS], network=simulations[w.simulation].networks_by_role["neurons"]
        ),
        fitted_model=lambda w: expand(
            [MODEL, *MODEL_TENSORS], **simulations[w.simulation].get_fitted_model("neurons")
        ),
        neuron_features=lambda w: expand(
            FEATURES, simulation=w.simulation, role="neurons", transform="normal"
        ),
    output:
        neurons=SIMULATED_NEURONS,
    log:
        "logs/calibrate_neurons/{simulation}.log",
    priority: EXTRACTION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule read_targets:
    """Read or compute the brain RDMs of one of a search's datasets, joined to its images."""
    input:
        parameters=parameter_file(
            "read_targets", lambda w: searches[w.search].get_target_settings(w.dataset)
        ),
        images=lambda w: expand(
            IMAGE_INDEX, images=searches[w.search].config.datasets[w.dataset].images
        ),
    output:
        targets=TARGET_RDMS,
    log:
        "logs/read_targets/{search}/{dataset}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
