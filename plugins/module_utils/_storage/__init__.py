"""Folders and object storage behind one small interface.

`StorageOptions` is what a task names, and it opens a `Storage`.
"""
