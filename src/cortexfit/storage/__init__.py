"""Atomic writes, content digests, and the content-addressed array cache."""
