"""Extraction of network activations from images."""
