"""Synthetic data, configs and command-line wrappers that the tests share."""
