---
galaxy_info:
  author: The failsafe.kafka maintainers
  description: Back up and delete idle Kafka topics, with their ACLs.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies: []
