"""Backups as they lie in a storage: manifests, segments and locks.

A `Catalog` finds backups, an `Archive` reads their segments, and a `Backup` is one manifest.
"""
