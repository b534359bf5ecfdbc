---
_drill_blank: ["", null]
_drill_prefix: "{{ drill_prefix | default('failsafe-drill-', true) }}"
