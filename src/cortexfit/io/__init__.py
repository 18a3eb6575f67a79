"""Readers of users' files, and the writer of result tables."""
