"""kafka_retention: how long and how much a topic keeps.

`RetentionOptions` becomes config edits. `ExpireOnce` lowers a limit and puts it back.
"""
