---
# ansible-playbook failsafe.kafka.restore --diff -e restore_storage=s3://kafka-backups/prod \
#   -e restore_backup_id=latest -e restore_topics=orders -e restore_execute=true
# AWX runs the slices of a job in a workflow, each with some of the inventory's hosts.
- name: Find this job slice's shards
  hosts: "{{ 'all' if awx_workflow_job_id is defined else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Group the hosts that have a shard
      ansible.builtin.group_by:
        key: failsafe_kafka_restore_shards
      changed_when: false
      when: awx_workflow_job_id is defined and restore_shard | default('', true) | string | length > 0

- name: Restore Kafka topics
  hosts: >-
    {{ restore_hosts | default(groups.failsafe_kafka_restore_shards | default('localhost'), true) }}
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.restore
