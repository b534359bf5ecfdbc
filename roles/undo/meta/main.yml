---
galaxy_info:
  author: The failsafe.kafka maintainers
  description: Undo the deletion, truncation or retention cut of Kafka topics.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies: []
