---
- name: Delete a topic, with an undo
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Back up orders, then delete it
      failsafe.kafka.kafka_topic:
        name: orders
        state: absent
        backup_to: "{{ backups }}"

    - name: Remove its ACLs, which Kafka leaves behind
      failsafe.kafka.kafka_acl:
        principal: User:billing
        operations: [read, describe]
        resource_name: orders
        state: absent
