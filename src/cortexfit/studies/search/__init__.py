"""Stages and plots of an RSA grid search."""
