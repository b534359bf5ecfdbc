---
truncate_topics: []
truncate_pattern: []
truncate_exclude: []
truncate_force: false
truncate_execute: false
truncate_before_time: ""
truncate_keep_records: ""
truncate_keep_size: ""
truncate_backup_to: ""
truncate_require_consumed: false
truncate_move_groups: true
truncate_fixtures: []
truncate_allow: []
truncate_max_topics: ""
truncate_require_plan: false
