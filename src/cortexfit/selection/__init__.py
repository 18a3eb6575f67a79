"""Selectors: active-learning methods that choose the next images from a fitted readout."""
