"""kafka_restore: from a backup to topics, with each record written once.

`RestoreOptions` is what the task asks for, `Restore` the planned change to one topic, and `Job` its journal entry.
"""
