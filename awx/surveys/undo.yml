---
name: Undo a loss of Kafka records
description: Bring back what a deletion, truncation or retention cut removed
spec:
  - variable: undo_storage
    question_name: Storage
    question_description: The URL that the job backed up to
    type: text
    required: true
    max: 1024
  - variable: undo_id
    question_name: Undo id
    question_description: From the job's summary. Blank lists the recent undos
    type: text
    required: false
    max: 1024
  - variable: undo_topics
    question_name: Topics
    question_description: One a line. Blank is every topic of the undo
    type: textarea
    required: false
    max: 65536
  - variable: undo_execute
    question_name: Execute
    question_description: With false, the job only shows its plan
    type: multiplechoice
    required: true
    choices: ["false", "true"]
    default: "false"
