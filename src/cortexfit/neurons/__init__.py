"""Simulated and recorded neurons."""
