"""The cases of peers.py.

Each module's `generate_cases(factor)` yields (name, the peer's callable, cortexfit's callable), on
inputs `factor` times the smallest size. It writes its files to the working directory.
"""
