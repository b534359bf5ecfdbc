"""Changes, losses, guards and diffs. Nothing here does any I/O.

A `Plan` is a list of `Change` steps. A change declares its `Loss`, which the guards judge.
"""
