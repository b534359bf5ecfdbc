"""Kafka's own value types, such as `Topic`, `Acl` and `Group`, and nothing else."""
