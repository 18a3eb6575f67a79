"""Names that are safe in paths."""

import re


def create_slug(text: str) -> str:
    """Replace the characters that are unsafe in a file name or a Snakemake wildcard with "-"."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("-")
