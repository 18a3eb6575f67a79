"""Readers of representational dissimilarity matrices (RDMs), one module per file format."""
