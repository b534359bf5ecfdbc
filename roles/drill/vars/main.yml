---
drill_blank: ["", null]
# A survey gives a list as text, separated by commas or lines.
drill_item: '[^\s,]+'
drill_lists:
  topics: "{{ drill_topics | regex_findall(drill_item) if drill_topics is string else drill_topics }}"
  pattern: "{{ drill_pattern | regex_findall(drill_item) if drill_pattern is string else drill_pattern }}"
  exclude: "{{ drill_exclude | regex_findall(drill_item) if drill_exclude is string else drill_exclude }}"
  allow: "{{ drill_allow | regex_findall(drill_item) if drill_allow is string else drill_allow }}"
drill_scratch_prefix: "{{ drill_prefix | default('failsafe-drill-', true) }}"
