"""Stages and plots of a fit to recorded neurons."""
