---
# Never false: that would overrule a check_mode set on the play.
_truncate_check_mode: "{{ omit if truncate_execute | bool else true }}"

_truncate_topics: "{{ truncate_topics | failsafe.kafka.survey_list }}"
_truncate_pattern: "{{ truncate_pattern | failsafe.kafka.survey_list }}"
_truncate_exclude: "{{ truncate_exclude | failsafe.kafka.survey_list }}"
_truncate_allow: "{{ truncate_allow | failsafe.kafka.survey_list + (['compacted'] if truncate_force | bool else []) }}"
_truncate_bounds: "{{ [truncate_before_time, truncate_keep_records, truncate_keep_size] | reject('eq', '') }}"

_truncate_fixtures_digest: "{{ truncate_fixtures | to_json(sort_keys=true) | hash('sha256') }}"

_truncate_approved: "{{ truncate_plan | from_json if truncate_plan is string else truncate_plan }}"
_truncate_approved_topics: >-
  {{ _truncate_approved.changes | selectattr('action', 'eq', 'truncate') | map(attribute='topic') }}

_truncate_only_planned: "{{ truncate_result.truncated if not truncate_result.writes else [] }}"
_truncate_new_starts: >-
  {%- set rows = [] -%}
  {%- for change in truncate_result.plan.changes if change.action == 'truncate' -%}
    {%- for offset in change.offsets -%}
      {%- set _ = rows.append({'topic': change.topic, 'partition': loop.index0, 'offset': offset}) -%}
    {%- endfor -%}
  {%- endfor -%}
  {{ rows | rejectattr('offset', 'none') }}
