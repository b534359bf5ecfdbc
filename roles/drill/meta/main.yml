---
galaxy_info:
  author: The failsafe.kafka maintainers
  description: Prove that a Kafka backup restores, under scratch names.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies: []
