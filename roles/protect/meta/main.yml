---
galaxy_info:
  author: The failsafe.kafka maintainers
  description: Protect Kafka topics from deletion and truncation, or lift the protection.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies: []
