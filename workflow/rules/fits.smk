# What every job that reads a fit's responses needs, and what those that read its features add.
RECORDINGS = dict(
    images=lambda w: expand(IMAGE_INDEX, images=fits[w.fit].image_sets),
    responses=lambda w: expand(SESSION_RESPONSES, fit=w.fit, session=fits[w.fit].sessions),
    split=SESSION_SPLIT,
)
TRAINING_DATA = dict(
    **RECORDINGS,
    features=lambda w: expand(SESSION_FEATURES, fit=w.fit, session=fits[w.fit].sessions),
    networks=lambda w: expand([NETWORK, WEIGHTS], network=fits[w.fit].networks),
)


rule check_network_provenance:
    """Check that a fit's networks have not learned from the responses that it scores."""
    input:
        **RECORDINGS,
        parameters=parameter_file(
            "check_network_provenance",
            lambda w: {"learned_fractions": fits[w.fit].learned_fractions},
        ),
    output:
        check=PROVENANCE_CHECK,
    log:
        "logs/check_network_provenance/{fit}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule read_prior:
    """Take a model's channel weights as a fit's prior, unless it learned from scored responses."""
    input:
        **RECORDINGS,
        parameters=parameter_file("read_prior", lambda w: fits[w.fit].get_prior_settings()),
        fitted_model=lambda w: expand(MODEL, fit=fits[w.fit].prior_fits, readout="factorised"),
        tensors=lambda w: expand(MODEL_TENSORS, fit=fits[w.fit].prior_fits, readout="factorised"),
        networks=lambda w: expand(NETWORK, network=fits[w.fit].networks),
        shapes=lambda w: expand(FEATURE_SHAPES, kind="fits", study=w.fit),
    output:
        prior=PRIOR,
    log:
        "logs/read_prior/{fit}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule predict_held_out:
    """Fit one readout on a percentage of the training folds, and predict the held-out fold."""
    input:
        **TRAINING_DATA,
        parameters=parameter_file(
            "predict_held_out",
            lambda w: fits[w.fit].get_fold_settings(w.readout, w.fold, w.percent),
        ),
        checks=lambda w: expand(READOUT_CHECK, kind="fits", study=w.fit, readout=w.readout),
        prior=lambda w: expand(PRIOR, fit=w.fit) if fits[w.fit].uses_prior(w.readout) else [],
    output:
        predictions=FOLD_PREDICTIONS,
    log:
        "logs/predict_held_out/{fit}/{readout}/fold{fold}_{percent}percent.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


# The outputs are files, since Snakemake deletes an output directory with all that a user put in it.
rule fit_model:
    """Fit one readout on all sessions, and save it as a model."""
    input:
        **TRAINING_DATA,
        parameters=parameter_file(
            "fit_model", lambda w: {"readout": fits[w.fit].get_readout(w.readout)}
        ),
        checks=lambda w: expand(READOUT_CHECK, kind="fits", study=w.fit, readout=w.readout),
        prior=lambda w: expand(PRIOR, fit=w.fit) if fits[w.fit].uses_prior(w.readout) else [],
    output:
        model=MODEL,
        tensors=MODEL_TENSORS,
    log:
        "logs/fit_model/{fit}/{readout}.log",
    priority: PREREQUISITE_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule score_fit:
    """Score held-out predictions, by neuron and by region, and compare readouts."""
    input:
        **RECORDINGS,
        parameters=parameter_file("score_fit"),
        folds=list_fold_predictions,
        fields=lambda w: expand(RECEPTIVE_FIELDS, fit=w.fit, readout=fits[w.fit].field_readouts),
    output:
        neurons=NEURON_SCORES,
        summary=f"{FIT_RESULTS}/summary.csv",
        differences=READOUT_DIFFERENCES,
    log:
        "logs/score_fit/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compute_learning_curve:
    """Score one fold at several training sizes, and forecast the gain from more trials."""
    input:
        **RECORDINGS,
        parameters=parameter_file(
            "compute_learning_curve", lambda w: fits[w.fit].get_advice_settings()
        ),
        folds=lambda w: expand(
            FOLD_PREDICTIONS,
            fit=w.fit,
            readout=fits[w.fit].readouts,
            fold=fits[w.fit].folds[0],
            percent=LEARNING_CURVE_PERCENTS,
        ),
    output:
        points=LEARNING_CURVE,
        advice=f"{FIT_RESULTS}/advice.csv",
    log:
        "logs/compute_learning_curve/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule predict_from_candidates:
    """Predict one held-out fold from each candidate layer by itself."""
    input:
        **TRAINING_DATA,
        parameters=parameter_file("predict_from_candidates", lambda w: {"fold": int(w.fold)}),
    output:
        predictions=CANDIDATE_PREDICTIONS,
    log:
        "logs/predict_from_candidates/{fit}/fold{fold}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule score_candidates:
    """Score each candidate layer's held-out predictions, by session and region."""
    input:
        **RECORDINGS,
        parameters=parameter_file("score_candidates", lambda w: fits[w.fit].get_layer_settings()),
        folds=lambda w: expand(CANDIDATE_PREDICTIONS, fit=w.fit, fold=fits[w.fit].folds),
    output:
        table=BACKBONE_SCORES,
    log:
        "logs/score_candidates/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_backbones:
    """Plot the held-out score against the candidate layer."""
    input:
        parameters=parameter_file("draw_backbones"),
        table=BACKBONE_SCORES,
    output:
        pdf=f"{FIT_RESULTS}/backbones.pdf",
        png=mark_for_report(f"{FIT_RESULTS}/backbones.png"),
    log:
        "logs/draw_backbones/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule compute_neuron_maps:
    """List each neuron's preferred images, and find the spatial masks for the atlas."""
    input:
        **TRAINING_DATA,
        parameters=parameter_file(
            "compute_neuron_maps", lambda w: {"max_count": fits[w.fit].config.atlas_neurons}
        ),
        scores=NEURON_SCORES,
        model=MODEL,
        tensors=MODEL_TENSORS,
    output:
        maps=NEURON_MAPS,
        preferred=f"{FIT_RESULTS}/preferred_{{readout}}.csv",
    log:
        "logs/compute_neuron_maps/{fit}/{readout}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_learning:
    """Plot a fit's learning curve."""
    input:
        parameters=parameter_file("draw_learning"),
        points=LEARNING_CURVE,
    output:
        pdf=f"{FIT_RESULTS}/learning.pdf",
        png=mark_for_report(f"{FIT_RESULTS}/learning.png"),
    log:
        "logs/draw_learning/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_neurons:
    """Plot one readout's best-predicted neurons, and its atlas."""
    input:
        parameters=parameter_file("draw_neurons", lambda w: {"readout": w.readout}),
        maps=NEURON_MAPS,
        scores=NEURON_SCORES,
        predictions=PREDICTION_ARRAYS,
    output:
        pdf=f"{FIT_RESULTS}/best_{{readout}}.pdf",
        png=mark_for_report(f"{FIT_RESULTS}/best_{{readout}}.png"),
        table=f"{FIT_RESULTS}/best_{{readout}}.csv",
        atlas=f"{FIT_RESULTS}/atlas_{{readout}}.pdf",
    log:
        "logs/draw_neurons/{fit}/{readout}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule archive_removed_readouts:
    """Move the models and figures of readouts that have left a fit out of the results."""
    input:
        parameters=parameter_file(
            "archive_removed_readouts", lambda w: fits[w.fit].get_archive_settings()
        ),
    output:
        record=REMOVED_READOUTS,
    log:
        "logs/archive_removed_readouts/{fit}.log",
    localrule: True
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
