rule index_images:
    """Decode an image set, and identify each image by its pixels."""
    input:
        parameters=parameter_file(
            "index_images", lambda w: {"image_set": inputs.image_sets[w.images]}
        ),
        archive=lambda w: expand(DOWNLOAD, download=inputs.list_archives(w.images)),
    output:
        index_file=IMAGE_INDEX,
    log:
        "logs/index_images/{images}.log",
    priority: INDEXING_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule split_images:
    """Divide an image set into test, validation and training images."""
    input:
        parameters=parameter_file("split_images", lambda w: get_study(w).get_split_settings()),
        images=lambda w: expand(IMAGE_INDEX, images=get_study(w).image_set),
    output:
        split=IMAGE_SPLIT,
    log:
        "logs/split_images/{kind}/{study}.log",
    priority: VALIDATION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule transform_images:
    """Resize a simulation's images, apply one transform, and cache the pixels."""
    input:
        parameters=parameter_file(
            "transform_images", lambda w: simulations[w.simulation].get_pixel_settings(w.transform)
        ),
        images=lambda w: expand(IMAGE_INDEX, images=simulations[w.simulation].image_set),
        split=SIMULATION_SPLIT,
        checks=lambda w: expand(STRATEGY_CHECK, kind="simulations", study=w.simulation),
    output:
        pixels=PIXELS,
    log:
        "logs/transform_images/{simulation}/{transform}.log",
    priority: EXTRACTION_PRIORITY
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
