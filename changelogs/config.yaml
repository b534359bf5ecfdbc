---
title: failsafe.kafka
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
notesdir: fragments
keep_fragments: false
mention_ancestor: false
trivial_section_name: trivial
use_fqcn: true
output:
  - file: CHANGELOG.rst
    format: rst
