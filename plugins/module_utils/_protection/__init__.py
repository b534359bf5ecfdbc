"""kafka_protection: the ACLs and config overrides that keep a topic from being emptied.

Start with `ProtectionOptions` and `ProtectionResource`.
"""
