---
galaxy_info:
  author: The failsafe.kafka maintainers
  description: Restore Kafka topics from a backup, on one host or shared between several.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies: []
