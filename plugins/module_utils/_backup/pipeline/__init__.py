"""The data path of a backup: batches are fetched and stored as they are.

A `Draft` says what is still to be copied, and a `BackupRun` copies it.
"""
