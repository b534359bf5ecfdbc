---
drill_execute: false
drill_require_plan: false
# Null and empty text both mean "not given", since that is how an AWX survey passes a blank answer.
drill_storage_options:
drill_backup_id:
drill_topics:
drill_pattern:
drill_exclude:
drill_prefix:
drill_replication_factor:
drill_config:
drill_max_rate:
drill_allow:
drill_max_topics:
