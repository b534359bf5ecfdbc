---
name: Restore Kafka topics
description: Bring back records, configs, ACLs and group positions
spec:
  - variable: restore_storage
    question_name: Storage
    question_description: An s3://, gs:// or az:// URL
    type: text
    required: true
    max: 1024
  - variable: restore_backup_id
    question_name: Backup id
    question_description: latest takes each topic's newest backup
    type: text
    required: true
    default: latest
    max: 1024
  - variable: restore_topics
    question_name: Topics
    question_description: One a line, or separated by commas
    type: textarea
    required: false
    max: 65536
  - variable: restore_pattern
    question_name: Patterns
    question_description: Shell globs, such as dev.*. For every topic write **, never a lone *
    type: text
    required: false
    max: 1024
  - variable: restore_exclude_answer
    question_name: Exclusions
    question_description: Shell globs of topics to leave out
    type: text
    required: false
    max: 1024
  - variable: restore_until_time_answer
    question_name: Until
    question_description: The last time to restore, such as 2026-01-31T18:00:00Z. Blank restores every record
    type: text
    required: false
    max: 1024
  - variable: restore_rename_prefix_answer
    question_name: Prefix for the names
    question_description: Restores beside the live topics. Blank keeps the names
    type: text
    required: false
    max: 1024
  - variable: restore_offsets_answer
    question_name: Offsets
    question_description: Write original to keep each record's offset. A merge does so by itself
    type: text
    required: false
    max: 16
  - variable: restore_on_conflict
    question_name: If a topic holds records
    question_description: merge keeps its records behind the restored ones; replace deletes them
    type: multiplechoice
    required: true
    choices: [fail, merge, append, replace]
    default: fail
  - variable: restore_verify
    question_name: Verify
    question_description: full reads back and compares every record
    type: multiplechoice
    required: true
    choices: [quick, full]
    default: quick
  - variable: restore_allow
    question_name: Guards to lift
    question_description: Choose none unless a run was refused, and you accept the reason
    type: multiselect
    required: false
    choices: [in_use, expired, reorder]
  - variable: restore_execute
    question_name: Execute
    question_description: With false, the job only shows its plan
    type: multiplechoice
    required: true
    choices: ["false", "true"]
    default: "false"
