"""The code that Snakemake's rules import. No module here imports torch."""
