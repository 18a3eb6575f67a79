FIGURE_FILES = dict(pdf=FIGURE_PDF, png=mark_for_report(FIGURE_PNG), table=FIGURE_TABLE)


rule select_examples:
    """Select example test images, in their normal and gaudy versions."""
    input:
        parameters=parameter_file(
            "select_examples",
            lambda w: {"preprocessing": simulations[w.simulation].config.preprocessing},
        ),
        images=lambda w: expand(IMAGE_INDEX, images=simulations[w.simulation].image_set),
        split=SIMULATION_SPLIT,
    output:
        examples=TEST_EXAMPLES,
    log:
        "logs/select_examples/{simulation}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule probe_simulation:
    """Measure how gaudy images affect a simulation's neurons, features and trained readout."""
    input:
        **EXPERIMENT,
        parameters=parameter_file(
            "probe_simulation", lambda w: simulations[w.simulation].get_probe_settings()
        ),
        rate=lambda w: expand(
            TUNED_RATE,
            simulation=w.simulation,
            readout=simulations[w.simulation].first_readout,
            strategy=simulations[w.simulation].list_tuned_strategies(
                simulations[w.simulation].first_readout, only="normal"
            ),
        ),
        # The probes load the checkpoints that training wrote.
        curves=CURVES,
    output:
        probes=directory(PROBES),
    log:
        "logs/probe_simulation/{simulation}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compare_gaudiness:
    """Train the paper's readout on recorded responses to more or less gaudy-like images."""
    input:
        **TRAINING_DATA,
        parameters=parameter_file(
            "compare_gaudiness", lambda w: fits[w.fit].get_gaudiness_settings(w.run)
        ),
    output:
        scores=GAUDINESS_SCORES,
        examples=GAUDINESS_EXAMPLES,
    log:
        "logs/compare_gaudiness/{fit}/run{run}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compare_true_gaudy:
    """Fit one readout on recorded responses to normal, mixed or true gaudy images."""
    input:
        **TRAINING_DATA,
        parameters=parameter_file(
            "compare_true_gaudy", lambda w: {"readout": fits[w.fit].get_readout(w.readout)}
        ),
        checks=lambda w: expand(READOUT_CHECK, kind="fits", study=w.fit, readout=w.readout),
    output:
        scores=TRUE_GAUDY_SCORES,
    log:
        "logs/compare_true_gaudy/{fit}/{readout}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule train_classifier:
    """Train an image classifier with each fraction of gaudy augmentation."""
    input:
        parameters=parameter_file(
            "train_classifier", lambda w: classifiers[w.classifier].get_run_settings(w.run)
        ),
        cifar=lambda w: expand(CIFAR, dataset=classifiers[w.classifier].cifar_datasets),
        images=lambda w: expand(IMAGE_INDEX, images=classifiers[w.classifier].image_sets),
        split=lambda w: expand(
            IMAGE_SPLIT, kind="classifiers", study=classifiers[w.classifier].split_studies
        ),
    output:
        accuracies=ACCURACIES,
    log:
        "logs/train_classifier/{classifier}/run{run}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_gaudy_figure:
    """Draw Cowley & Pillow's Figure 1, Figure 2 or Supplementary Figure 6, or one panel."""
    input:
        parameters=parameter_file("draw_gaudy_figure", get_figure_settings),
        curves=expand_figure_input(CURVES, "curves"),
        examples=expand_figure_input(TEST_EXAMPLES, "examples"),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_gaudy_figure/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_gaudy_figure"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_panels:
    """Draw Cowley & Pillow's Figure 3 or 4 or one of Supplementary Figures 1-5, or one panel."""
    input:
        parameters=parameter_file("draw_panels", get_figure_settings),
        curves=expand_figure_input(CURVES, "curves"),
        examples=expand_figure_input(RUN_EXAMPLES, "examples"),
        probes=expand_figure_input(PROBES, "probes"),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_panels/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_panels"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_figure_5:
    """Draw Cowley & Pillow's Figure 5, or one panel."""
    input:
        parameters=parameter_file("draw_figure_5", get_figure_settings),
        scores=expand_figure_input(GAUDINESS_SCORES, "scores"),
        examples=expand_figure_input(GAUDINESS_EXAMPLES, "examples"),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_figure_5/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_figure_5"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_true_gaudy:
    """Plot how true gaudy images affect fits to recorded neurons."""
    input:
        parameters=parameter_file("draw_true_gaudy", get_figure_settings),
        scores=expand_figure_input(TRUE_GAUDY_SCORES, "scores"),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_true_gaudy/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_true_gaudy"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_classifiers:
    """Draw Cowley & Pillow's Supplementary Figure 7."""
    input:
        parameters=parameter_file("draw_classifiers", get_figure_settings),
        accuracies=expand_figure_input(ACCURACIES, "accuracies"),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_classifiers/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_classifiers"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_conditions:
    """Map the gain from gaudy images against the learning rate and the scale of the features."""
    input:
        parameters=parameter_file("draw_conditions", get_figure_settings),
        curves=expand_figure_input(CURVES, "curves"),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_conditions/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_conditions"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_league:
    """Plot the trials that each strategy needs, relative to random images."""
    input:
        parameters=parameter_file("draw_league", get_figure_settings),
        curves=expand_figure_input(CURVES, "curves"),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_league/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_league"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_search_paper:
    """Draw Jozwik et al.'s Figure 1, Figure 2 or Table 1, over all searches."""
    input:
        parameters=parameter_file("draw_search_paper", get_figure_settings),
        scores=expand(SUBJECT_SCORES, search=searches),
    output:
        **FIGURE_FILES,
    log:
        "logs/draw_search_paper/{figure}.log",
    wildcard_constraints:
        figure=figures.build_pattern("draw_search_paper"),
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule judge_search_claims:
    """Give each claim of Jozwik et al. a verdict, from the searches' scores."""
    input:
        parameters=parameter_file("judge_search_claims"),
        scores=expand(SUBJECT_SCORES, search=searches),
    output:
        claims=SEARCH_CLAIMS,
    log:
        "logs/judge_search_claims.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule judge_claims:
    """Give each claim of both papers a verdict, from the figures' tables."""
    input:
        parameters=parameter_file("judge_claims", lambda w: {"scale": project.config.scale}),
        tables=expand(FIGURE_TABLE, figure=figures.list_claim_tables()),
        search_claims=[SEARCH_CLAIMS] if searches else [],
    output:
        claims=f"{RESULTS}/claims.csv",
    log:
        "logs/judge_claims.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
