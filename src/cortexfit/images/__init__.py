"""Computation on images: transforms, near-duplicate detection, splits and presentation."""
