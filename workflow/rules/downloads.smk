# These rules run on the submitting machine, so that a cluster's nodes need no connection.


rule download:
    """Download one file of a public dataset, and verify its git blob id."""
    input:
        parameters=parameter_file("download", lambda w: inputs.downloads[w.download]),
    output:
        file=DOWNLOAD,
    log:
        "logs/download/{download}.log",
    priority: VALIDATION_PRIORITY
    localrule: True
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule fetch_weights:
    """Download or read a network's weights, and store them with their checksum."""
    input:
        parameters=parameter_file("fetch_weights", lambda w: {"config": inputs.networks[w.network]}),
    output:
        network=NETWORK,
        weights=WEIGHTS,
    log:
        "logs/fetch_weights/{network}.log",
    priority: VALIDATION_PRIORITY
    localrule: True
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)


rule fetch_cifar:
    """Download CIFAR-10 or CIFAR-100."""
    input:
        parameters=parameter_file("fetch_cifar", lambda w: {"dataset": w.dataset}),
    output:
        cifar=CIFAR,
    log:
        "logs/fetch_cifar/{dataset}.log",
    priority: VALIDATION_PRIORITY
    localrule: True
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
