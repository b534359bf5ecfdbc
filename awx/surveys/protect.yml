---
name: Protect Kafka topics
description: Deny everyone the deletion and truncation of topics
spec:
  - variable: protect_topics
    question_name: Topics
    question_description: One a line, or separated by commas
    type: textarea
    required: false
    max: 65536
  - variable: protect_prefixes
    question_name: Prefixes
    question_description: Starts of names. They cover future topics too
    type: textarea
    required: false
    max: 65536
  - variable: protect_state
    question_name: State
    question_description: absent lifts the protection
    type: multiplechoice
    required: true
    choices: [present, absent]
    default: present
  - variable: protect_configs
    question_name: Protect the configs
    question_description: Also pin the retention, and deny config changes
    type: multiplechoice
    required: true
    choices: ["false", "true"]
    default: "false"
  - variable: protect_allow
    question_name: Guards to lift
    question_description: Choose none unless a run was refused, and you accept the reason
    type: multiselect
    required: false
    choices: [protected, lockout, unverified]
