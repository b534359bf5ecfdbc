---
# ansible-playbook failsafe.kafka.protect -e protect_topics=orders,payments
- name: Protect Kafka topics
  hosts: "{{ protect_hosts | default('localhost', true) }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  roles:
    - failsafe.kafka.protect
