---
name: Audit Kafka topics
description: Find who can still destroy them. It changes nothing
spec:
  - variable: audit_topics
    question_name: Topics
    question_description: One a line, or separated by commas
    type: textarea
    required: false
    max: 65536
  - variable: audit_pattern
    question_name: Patterns
    question_description: Shell globs, such as dev.*. For every topic write **, never a lone *
    type: text
    required: false
    max: 1024
  - variable: audit_exclude
    question_name: Exclusions
    question_description: Shell globs of topics to leave out
    type: text
    required: false
    max: 1024
  - variable: audit_trusted
    question_name: Trusted principals
    question_description: Those who may destroy topics, such as User:admin. One a line
    type: textarea
    required: false
    max: 65536
  - variable: audit_storage_answer
    question_name: Backup storage
    question_description: An s3://, gs:// or az:// URL. Blank skips the check of the backups
    type: text
    required: false
    max: 1024
  - variable: audit_max_backup_age_answer
    question_name: Greatest backup age
    question_description: A duration such as 36h
    type: text
    required: false
    max: 1024
  - variable: audit_fail_on_holes
    question_name: Fail on holes
    question_description: With false, the job only reports
    type: multiplechoice
    required: true
    choices: ["false", "true"]
    default: "false"
