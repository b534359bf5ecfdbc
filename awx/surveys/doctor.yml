---
name: Find which Kafka jobs work
description: Ask the cluster and the storage, and change nothing
spec:
  - variable: doctor_topic
    question_name: Topic
    question_description: The topic to ask about. Blank takes the first one
    type: text
    required: false
    max: 1024
  - variable: doctor_storage
    question_name: Storage
    question_description: The URL for backups
    type: text
    required: false
    max: 1024
