---
galaxy_info:
  author: The failsafe.kafka maintainers
  description: Truncate Kafka topics, move their idle groups, and seed fixtures.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies: []
