---
decommission_idle: 7d
decommission_require_consumed: true
decommission_remove_acls: true
decommission_watch_seconds: 10
decommission_execute: false
decommission_allow: []
decommission_require_plan: false
decommission_max_topics: 25
