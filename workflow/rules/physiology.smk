rule locate_receptive_fields:
    """Read each neuron's receptive field from a factorised model, in degrees if those are known."""
    input:
        **RECORDINGS,
        parameters=parameter_file(
            "locate_receptive_fields", lambda w: fits[w.fit].get_field_settings()
        ),
        model=MODEL,
        tensors=MODEL_TENSORS,
    output:
        fields=RECEPTIVE_FIELDS,
    log:
        "logs/locate_receptive_fields/{fit}/{readout}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule export_predictions:
    """Gather a fit's held-out predictions, as arrays and as a table."""
    input:
        **RECORDINGS,
        parameters=parameter_file("export_predictions"),
        folds=list_fold_predictions,
    output:
        arrays=PREDICTION_ARRAYS,
        table=PREDICTIONS,
    log:
        "logs/export_predictions/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_population:
    """Plot a fit's receptive fields, its scores against their ceilings, and readouts' differences."""
    input:
        parameters=parameter_file("draw_population"),
        scores=NEURON_SCORES,
        differences=READOUT_DIFFERENCES,
    output:
        pdf=f"{FIT_RESULTS}/population.pdf",
        png=mark_for_report(f"{FIT_RESULTS}/population.png"),
    log:
        "logs/draw_population/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule write_exciting_images:
    """Synthesise the image that is predicted to excite each chosen neuron most."""
    input:
        **RECORDINGS,
        parameters=parameter_file(
            "write_exciting_images",
            lambda w: fits[w.fit].get_exciting_settings(),
        ),
        scores=NEURON_SCORES,
        model=lambda w: expand(MODEL, fit=w.fit, readout=fits[w.fit].main_readout),
        tensors=lambda w: expand(MODEL_TENSORS, fit=w.fit, readout=fits[w.fit].main_readout),
    output:
        archive=EXCITING_IMAGES,
        table=EXCITING_NEURONS,
    log:
        "logs/write_exciting_images/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule draw_exciting_images:
    """Show a fit's most-exciting images."""
    input:
        parameters=parameter_file("draw_exciting_images"),
        archive=EXCITING_IMAGES,
        table=EXCITING_NEURONS,
    output:
        pdf=f"{FIT_RESULTS}/exciting_images.pdf",
        png=mark_for_report(f"{FIT_RESULTS}/exciting_images.png"),
    log:
        "logs/draw_exciting_images/{fit}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule write_score_volumes:
    """Write one readout's scores on a session of voxels as NIfTI volumes."""
    input:
        parameters=parameter_file(
            "write_score_volumes", lambda w: fits[w.fit].get_volume_settings(w.session, w.readout)
        ),
        scores=NEURON_SCORES,
    output:
        volumes=expand(SCORE_VOLUME, column=VOLUME_COLUMNS, allow_missing=True),
    log:
        "logs/write_score_volumes/{fit}/{readout}/{session}.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
