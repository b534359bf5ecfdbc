---
- name: Delete the wrong topic
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Delete payments
      failsafe.kafka.kafka_topic:
        name: payments
        state: absent
