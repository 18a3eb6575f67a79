"""Representational similarity analysis: model RDMs, their scores, and model selection."""
