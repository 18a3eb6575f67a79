"""Figures and claims of the reproduced papers. Only workflow rules import this package."""
