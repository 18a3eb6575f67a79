# The files that a search's grid refers to.
GRID_SOURCES = dict(
    images=lambda w: expand(IMAGE_INDEX, images=searches[w.search].image_sets),
    pca_images=lambda w: expand(IMAGE_INDEX, images=searches[w.search].pca_image_sets),
    targets=lambda w: expand(TARGET_RDMS, search=w.search, dataset=searches[w.search].datasets),
    networks=lambda w: expand(NETWORK, network=searches[w.search].networks.values()),
    network_weights=lambda w: expand(WEIGHTS, network=searches[w.search].networks.values()),
    layers=lambda w: expand(LAYERS, search=w.search, network=searches[w.search].networks),
)
ALL_RDMS = dict(
    **GRID_SOURCES,
    grid=GRID,
    grid_rdms=lambda w: expand(
        GRID_RDMS,
        search=w.search,
        network=searches[w.search].networks,
        scale=searches[w.search].scales,
    ),
)
ALL_PLAIN_RDMS = dict(
    plain_rdms=lambda w: expand(PLAIN_RDMS, search=w.search, network=searches[w.search].networks),
)


rule list_layers:
    """List the layers of one of a search's networks, with their shapes."""
    input:
        parameters=parameter_file(
            "list_layers", lambda w: searches[w.search].get_layer_settings(w.network)
        ),
        network=lambda w: expand(NETWORK, network=searches[w.search].networks[w.network]),
        weights=lambda w: expand(WEIGHTS, network=searches[w.search].networks[w.network]),
    output:
        layers=LAYERS,
    log:
        "logs/list_layers/{search}/{network}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule define_grid:
    """Enumerate a search's cells, and check the size of its grid."""
    input:
        **GRID_SOURCES,
        parameters=parameter_file("define_grid", lambda w: searches[w.search].get_grid_settings()),
    output:
        grid=GRID,
    log:
        "logs/define_grid/{search}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compute_rdms:
    """Run one network at one scale, and cache the RDMs of all its cells."""
    input:
        **GRID_SOURCES,
        parameters=parameter_file(
            "compute_rdms", lambda w: {"network_name": w.network, "scale": float(w.scale)}
        ),
        grid=GRID,
    output:
        rdms=GRID_RDMS,
    log:
        "logs/compute_rdms/{search}/{network}/scale{scale}.log",
    priority: EXTRACTION_PRIORITY
    threads: lambda w: context.divide_cores(len(searches[w.search].networks) * len(searches[w.search].scales))
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compute_plain_rdms:
    """Cache the RDMs of one network's plain features, if the grid did not include them."""
    input:
        **GRID_SOURCES,
        parameters=parameter_file("compute_plain_rdms", lambda w: {"network_name": w.network}),
        grid=GRID,
        grid_rdms=lambda w: expand(
            GRID_RDMS, search=w.search, network=w.network, scale=searches[w.search].scales
        ),
    output:
        rdms=PLAIN_RDMS,
    log:
        "logs/compute_plain_rdms/{search}/{network}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule score_cells:
    """Score every cell against every target, and compute the noise ceilings."""
    input:
        **ALL_RDMS,
        parameters=parameter_file("score_cells"),
    output:
        cells=f"{SEARCH_RESULTS}/cells.csv",
        ceilings=f"{SEARCH_RESULTS}/ceilings.csv",
        subject_scores=SUBJECT_SCORES,
    log:
        "logs/score_cells/{search}.log",
    threads: 4
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule choose_models:
    """Select the best, top-5 and combined models, and score them on held-out data."""
    input:
        **ALL_RDMS,
        parameters=parameter_file("choose_models"),
        subject_scores=SUBJECT_SCORES,
    output:
        heldout=HELD_OUT_SCORES,
        transfer=f"{SEARCH_RESULTS}/transfer.csv",
        ties=f"{SEARCH_RESULTS}/ties.csv",
        models=f"{SEARCH_RESULTS}/models.csv",
        weights=MODEL_WEIGHTS,
    log:
        "logs/choose_models/{search}.log",
    priority: PREREQUISITE_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compare_layers:
    """Score each layer on held-out data and on plain features, and test each pair of layers."""
    input:
        **ALL_RDMS,
        **ALL_PLAIN_RDMS,
        parameters=parameter_file("compare_layers"),
        subject_scores=SUBJECT_SCORES,
    output:
        table=LAYER_SCORES,
        pairs=f"{SEARCH_RESULTS}/layer_pairs.csv",
    log:
        "logs/compare_layers/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compute_time_courses:
    """Score each layer and model at each time point of the time-resolved targets."""
    input:
        **ALL_RDMS,
        parameters=parameter_file("compute_time_courses"),
    output:
        table=TIME_COURSES,
    log:
        "logs/compute_time_courses/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compute_model_rdms:
    """Compute the selected models' RDMs on every dataset, with or without brain data."""
    input:
        **ALL_RDMS,
        parameters=parameter_file("compute_model_rdms"),
        weights=MODEL_WEIGHTS,
    output:
        rdms=MODEL_RDMS,
    log:
        "logs/compute_model_rdms/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule export_brain_rdms:
    """Write one target's RDMs in rsatoolbox's format."""
    input:
        parameters=parameter_file("export_brain_rdms", lambda w: {"target": w.target}),
        targets=TARGET_RDMS,
    output:
        hdf5=f"{SEARCH_RESULTS}/brain_rdms/{{dataset}}/{{target}}.hdf5",
    log:
        "logs/export_brain_rdms/{search}/{dataset}/{target}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule export_model_rdms:
    """Write one dataset's selected models and plain layers in rsatoolbox's format."""
    input:
        **ALL_RDMS,
        **ALL_PLAIN_RDMS,
        parameters=parameter_file("export_model_rdms", lambda w: {"dataset": w.dataset}),
        rdms=MODEL_RDMS,
    output:
        hdf5=f"{SEARCH_RESULTS}/model_rdms/{{dataset}}.hdf5",
    log:
        "logs/export_model_rdms/{search}/{dataset}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule write_submission:
    """Write one dataset's top-5 RDMs in the format of the Algonauts 2019 challenge."""
    input:
        parameters=parameter_file(
            "write_submission", lambda w: searches[w.search].get_submission_settings(w.dataset)
        ),
        rdms=MODEL_RDMS,
    output:
        submission=f"{SEARCH_RESULTS}/submission_{{dataset}}.zip",
    log:
        "logs/write_submission/{search}/{dataset}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compute_cell_rdms:
    """Run the network for one cell alone, and cache its RDMs."""
    input:
        **GRID_SOURCES,
        parameters=parameter_file(
            "compute_cell_rdms", lambda w: searches[w.search].get_cell_settings(w.cell)
        ),
        grid=GRID,
    output:
        rdms=CELL_RDMS,
    log:
        "logs/compute_cell_rdms/{search}/{cell}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule score_one_cell:
    """Score one cell alone, through the same functions and caches as the whole grid."""
    input:
        **GRID_SOURCES,
        parameters=parameter_file("score_one_cell"),
        grid=GRID,
        rdms=CELL_RDMS,
    output:
        table=f"{SEARCH_RESULTS}/cells/{{cell}}.csv",
    log:
        "logs/score_one_cell/{search}/{cell}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule summarise_factors:
    """Compute each factor's effect on the score, and each layer's best score."""
    input:
        parameters=parameter_file("summarise_factors"),
        subject_scores=SUBJECT_SCORES,
    output:
        effects=FACTOR_EFFECTS,
        depths=LAYER_DEPTHS,
    log:
        "logs/summarise_factors/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_factors:
    """Plot each factor's effect on a search's scores."""
    input:
        parameters=parameter_file("draw_factors"),
        effects=FACTOR_EFFECTS,
    output:
        pdf=f"{SEARCH_RESULTS}/factors.pdf",
        png=mark_for_report(f"{SEARCH_RESULTS}/factors.png"),
    log:
        "logs/draw_factors/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_depth:
    """Plot a search's scores against the depth of the layers."""
    input:
        parameters=parameter_file("draw_depth"),
        depths=LAYER_DEPTHS,
    output:
        pdf=f"{SEARCH_RESULTS}/depth.pdf",
        png=mark_for_report(f"{SEARCH_RESULTS}/depth.png"),
    log:
        "logs/draw_depth/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_layers:
    """Plot each layer's scores, with intervals, ceilings and paired tests."""
    input:
        parameters=parameter_file("draw_layers"),
        table=LAYER_SCORES,
    output:
        pdf=f"{SEARCH_RESULTS}/layers.pdf",
        png=mark_for_report(f"{SEARCH_RESULTS}/layers.png"),
    log:
        "logs/draw_layers/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_heldout:
    """Plot the selected models' held-out scores."""
    input:
        parameters=parameter_file("draw_heldout"),
        table=HELD_OUT_SCORES,
    output:
        pdf=f"{SEARCH_RESULTS}/heldout.pdf",
        png=mark_for_report(f"{SEARCH_RESULTS}/heldout.png"),
    log:
        "logs/draw_heldout/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_rdms:
    """Plot each target's mean RDM beside those of its selected models."""
    input:
        **ALL_RDMS,
        parameters=parameter_file("draw_rdms"),
        rdms=MODEL_RDMS,
    output:
        pdf=f"{SEARCH_RESULTS}/rdms.pdf",
        png=mark_for_report(f"{SEARCH_RESULTS}/rdms.png"),
    log:
        "logs/draw_rdms/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_time_courses:
    """Plot the time courses, with their ceilings and significant clusters."""
    input:
        parameters=parameter_file("draw_time_courses"),
        table=TIME_COURSES,
    output:
        pdf=f"{SEARCH_RESULTS}/timecourse.pdf",
        png=mark_for_report(f"{SEARCH_RESULTS}/timecourse.png"),
    log:
        "logs/draw_time_courses/{search}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
