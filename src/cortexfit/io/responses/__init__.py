"""Readers of recorded responses.

Each file format has a module that fills a `LabelledResponses`. `reader.read_recording` then selects
trials, neurons and times, and joins the trials to images, in the same way for every format.
"""
