---
# ansible-playbook failsafe.kafka.backup -e backup_storage=s3://kafka-backups/prod -e backup_pattern='*'
# AWX runs the slices of a job in a workflow, each with some of the inventory's hosts.
- name: Find this job slice's shards
  hosts: "{{ 'all' if awx_workflow_job_id is defined else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Group the hosts that have a shard
      ansible.builtin.group_by:
        key: failsafe_kafka_backup_shards
      changed_when: false
      when: awx_workflow_job_id is defined and backup_shard | default('', true) | string | length > 0

- name: Back up Kafka topics
  hosts: >-
    {{ backup_hosts | default(groups.failsafe_kafka_backup_shards | default('localhost'), true) }}
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.backup
