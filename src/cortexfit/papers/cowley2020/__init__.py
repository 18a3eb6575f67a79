"""Cowley & Pillow (2020): gaudy images.

Each figure has one module with its panels and its claims; `stages` dispatches to them.
"""
