---
# ansible-playbook failsafe.kafka.restore --diff -e restore_storage=s3://kafka-backups/prod \
#   -e restore_backup_id=latest -e restore_topics=orders -e restore_execute=true
- name: Restore Kafka topics
  hosts: "{{ restore_hosts | default('localhost', true) }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.restore
