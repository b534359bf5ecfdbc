"""kafka_acl and kafka_acl_info, and what can be inferred of the caller's own access.

Every feature changes ACLs through `AclChange`. `CallerAccess` feeds the lockout guard.
"""
