---
# ansible-playbook failsafe.kafka.truncate -e truncate_cluster_id=ID -e truncate_pattern='dev.*' \
#   -e truncate_execute=true
- name: Truncate Kafka topics
  hosts: "{{ truncate_hosts | default('localhost', true) }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.truncate
