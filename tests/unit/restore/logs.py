"""Cutting records into batches and segments at random."""

from __future__ import annotations


def cut(chance, items, most):
    while items:
        size = chance.randint(1, most)
        yield items[:size]
        items = items[size:]
