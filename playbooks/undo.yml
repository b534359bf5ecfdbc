---
# ansible-playbook failsafe.kafka.undo -e undo_storage=s3://kafka-backups/prod -e undo_id=ID -e undo_execute=true
- name: Undo a loss of Kafka records
  hosts: "{{ undo_hosts | default('localhost', true) }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.undo
