---
- name: Create and fill the topics of a small shop
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Create the topics
      failsafe.kafka.kafka_topic:
        partitions: 1
        topics:
          - name: orders
            partitions: 3
            config:
              retention.ms: 2592000000
              max.message.bytes: 2000000
          - payments
          - dev.clicks
          - name: dev.users
            config:
              cleanup.policy: compact

    - name: Fill them
      failsafe.kafka.kafka_records:
        state: present
        topics: [orders, payments, dev.clicks, dev.users]
        records:
          - {topic: orders, key: order-1, value: {item: kettle}, headers: {source: web}}
          - {topic: payments, key: order-1, value: {amount: 40}}
          - {topic: dev.clicks, key: click-1, value: /kettles}
          - {topic: dev.clicks, key: click-2, value: /checkout}
          - {topic: dev.users, key: user-1, value: {plan: trial}}

    - name: Let billing read the orders
      failsafe.kafka.kafka_acl:
        principal: User:billing
        operations: [read, describe]
        resource_name: orders
