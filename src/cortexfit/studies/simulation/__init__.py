"""Stages and plots of a simulated experiment."""
