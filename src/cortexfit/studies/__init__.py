"""Stage functions: each takes paths and typed settings, and is called by one Snakemake rule."""
