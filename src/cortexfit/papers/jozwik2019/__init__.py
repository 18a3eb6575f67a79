"""Jozwik et al. (2019): the RSA grid search."""
