---
backup_topics: []
backup_pattern: []
backup_exclude: []
backup_id: ""
backup_keep_last: ""
backup_keep_within: ""
backup_compression: auto
backup_max_rate: ""
backup_verify: false
backup_shard: ""
backup_allow: []
backup_require_plan: false
backup_full: false
