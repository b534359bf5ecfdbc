"""kafka_backup, kafka_backup_info, and the undo that `backup_to` takes.

`BackupOptions` and `BackupState` give a plan of `BackUp` and `Remove` changes.
"""
