---
# Never false: that would overrule a check_mode set on the play.
_decommission_check_mode: "{{ omit if decommission_execute | bool else true }}"

_decommission_topics: "{{ decommission_topics | failsafe.kafka.survey_list }}"
_decommission_allow: "{{ decommission_allow | failsafe.kafka.survey_list }}"

_decommission_approved: "{{ decommission_plan | from_json if decommission_plan is string else decommission_plan }}"
# A plan that was made when the topics had no ACLs approves the removal of none.
_decommission_acls: >-
  {{ _decommission_found.acls | default([]) if decommission_plan is undefined or _decommission_approved.acls else [] }}

_decommission_only_planned: "{{ decommission_result.deleted if not decommission_result.writes else [] }}"
_decommission_gone: "{{ _decommission_left.missing + _decommission_only_planned }}"
