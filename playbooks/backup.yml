---
# ansible-playbook failsafe.kafka.backup -e backup_storage=s3://kafka-backups/prod -e backup_pattern='*'
- name: Back up Kafka topics
  hosts: "{{ backup_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.backup
