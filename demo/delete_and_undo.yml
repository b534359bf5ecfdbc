---
- name: Delete a topic, and undo that
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Back up orders, then delete it
      failsafe.kafka.kafka_topic:
        name: orders
        state: absent
        backup_to: "{{ backups }}"
      register: deleted

    - name: Undo the deletion
      failsafe.kafka.kafka_restore:
        undo: "{{ deleted.undo }}"
