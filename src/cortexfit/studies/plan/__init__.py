"""Stages and plots of a stimulus plan."""
