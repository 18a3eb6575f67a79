rule extract_feature_set:
    """Write a network's features of an image set as a Zarr group that xarray opens."""
    input:
        parameters=parameter_file(
            "extract_feature_set", lambda w: {"feature_set": feature_sets[w.feature_set].config}
        ),
        images=lambda w: expand(IMAGE_INDEX, images=feature_sets[w.feature_set].image_set),
        network=lambda w: expand(NETWORK, network=feature_sets[w.feature_set].networks),
        weights=lambda w: expand(WEIGHTS, network=feature_sets[w.feature_set].networks),
        checks=lambda w: expand(FEATURE_SHAPES, kind="features", study=w.feature_set),
    output:
        store=directory(FEATURE_STORE),
    log:
        "logs/extract_feature_set/{feature_set}.log",
    priority: EXTRACTION_PRIORITY
    threads: lambda w: context.divide_cores(len(feature_sets))
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule extract_features:
    """Cache the features of a simulation's backbone or neurons, under one transform."""
    input:
        parameters=parameter_file(
            "extract_features",
            lambda w: simulations[w.simulation].get_extraction_settings(w.role, w.transform),
        ),
        images=lambda w: expand(IMAGE_INDEX, images=simulations[w.simulation].image_set),
        split=SIMULATION_SPLIT,
        pixels=PIXELS,
        network=lambda w: expand(
            NETWORK, network=simulations[w.simulation].networks_by_role[w.role]
        ),
        weights=lambda w: expand(
            WEIGHTS, network=simulations[w.simulation].networks_by_role[w.role]
        ),
        fitted_model=lambda w: expand(MODEL, **simulations[w.simulation].get_fitted_model(w.role)),
        model_tensors=lambda w: expand(
            MODEL_TENSORS, **simulations[w.simulation].get_fitted_model(w.role)
        ),
    output:
        features=FEATURES,
    log:
        "logs/extract_features/{simulation}/{role}/{transform}.log",
    priority: EXTRACTION_PRIORITY
    threads: lambda w: context.divide_cores(2 * len(simulations[w.simulation].transforms))
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule extract_session:
    """Cache the backbone's features of one recorded session's images."""
    input:
        parameters=parameter_file(
            "extract_session", lambda w: fits[w.fit].get_extraction_settings()
        ),
        images=lambda w: expand(IMAGE_INDEX, images=fits[w.fit].sessions[w.session].image_set),
        responses=SESSION_RESPONSES,
        split=SESSION_SPLIT,
        network=lambda w: expand(NETWORK, network=fits[w.fit].networks),
        weights=lambda w: expand(WEIGHTS, network=fits[w.fit].networks),
        shapes=lambda w: expand(FEATURE_SHAPES, kind="fits", study=w.fit),
        checks=lambda w: (
            expand(PROVENANCE_CHECK, fit=w.fit) if fits[w.fit].learned_fractions else []
        ),
    output:
        features=SESSION_FEATURES,
    log:
        "logs/extract_session/{fit}/{session}.log",
    priority: EXTRACTION_PRIORITY
    threads: lambda w: context.divide_cores(len(fits[w.fit].sessions))
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
