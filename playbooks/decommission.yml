---
# ansible-playbook failsafe.kafka.decommission -e decommission_topics=old \
#   -e decommission_backup_to=s3://kafka-backups/prod
- name: Decommission Kafka topics
  hosts: "{{ decommission_hosts | default('localhost', true) }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.decommission
