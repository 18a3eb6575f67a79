rule write_report:
    """Gather every study's figures, tables and methods into one HTML page."""
    input:
        parameters=parameter_file("write_report", lambda w: project.get_report_settings()),
        results=lambda w: expand(RESULT, name=project.list_reported_results()),
        plans=lambda w: expand(CONDITIONS, plan=project.plans.list_reported_names()),
        networks=expand(NETWORK, network=inputs.networks),
    output:
        report=f"{RESULTS}/report.html",
    log:
        "logs/write_report.log",
    resources:
        **RESOURCES,
    run:
        run_stage(input, output, log, threads)
