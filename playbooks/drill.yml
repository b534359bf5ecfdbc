---
# ansible-playbook failsafe.kafka.drill -e drill_storage=s3://kafka-backups/prod -e drill_topics=orders \
#   -e drill_execute=true
- name: Prove that a backup restores
  hosts: "{{ drill_hosts | default('localhost', true) }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.drill
