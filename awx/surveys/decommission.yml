---
name: Decommission Kafka topics
description: Back up and delete idle topics, with their ACLs
spec:
  - variable: decommission_topics
    question_name: Topics
    question_description: One a line, or separated by commas
    type: textarea
    required: true
    max: 65536
  - variable: decommission_backup_to
    question_name: Back up first to
    question_description: An s3://, gs:// or az:// URL
    type: text
    required: true
    max: 1024
  - variable: decommission_idle
    question_name: Idle for
    question_description: Refuse a topic that was written to within this time. off skips the check
    type: text
    required: true
    default: 7d
    max: 1024
  - variable: decommission_require_consumed
    question_name: Require that all is read
    question_description: Refuse a topic with records that one of its groups has not read
    type: multiplechoice
    required: true
    choices: ["false", "true"]
    default: "true"
  - variable: decommission_reason
    question_name: Reason
    question_description: A ticket or a few words, which the undo records
    type: text
    required: false
    max: 1024
  - variable: decommission_execute
    question_name: Execute
    question_description: With false, the job only shows its plan
    type: multiplechoice
    required: true
    choices: ["false", "true"]
    default: "false"
