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
  {{ _truncate_approved.changes | selectattr('action', 'eq', 'truncate') | map(attribute='topic') | list
     + _truncate_approved.uncut | default([]) }}

# Topics that hold their fixtures and nothing else are already what a run would make them, until a group reads them.
_truncate_fixture_topics: "{{ truncate_fixtures | map(attribute='topic') | unique(case_sensitive=true) }}"
_truncate_seeded: >-
  {%- set names = [] -%}
  {%- set unseeded = _truncate_rehearsal.plan.changes | map(attribute='topic') | list -%}
  {%- for topic in _truncate_counted.topics if topic.name not in unseeded -%}
    {%- set own = truncate_fixtures | selectattr('topic', 'eq', topic.name) | rejectattr('value', 'none') -%}
    {%- if topic.records == own | map(attribute='key') | map('string') | unique(case_sensitive=true) | length -%}
      {%- set _ = names.append(topic.name) -%}
    {%- endif -%}
  {%- endfor -%}
  {{ names }}
_truncate_read: >-
  {%- set names = [] -%}
  {%- for group in _truncate_readers['groups'] | default([]) -%}
    {%- for at in group.offsets | default([]) if at.offset != at.start_offset -%}
      {%- set _ = names.append(at.topic) -%}
    {%- endfor -%}
  {%- endfor -%}
  {{ names }}
_truncate_left_alone: >-
  {{ _truncate_exclude + (_truncate_seeded | difference(_truncate_read) if truncate_fixtures else []) }}

_truncate_only_planned: "{{ truncate_result.truncated if not truncate_result.writes else [] }}"
_truncate_uncut: "{{ truncate_result.start_offsets | list | difference(truncate_result.truncated) | sort }}"
_truncate_new_starts: >-
  {%- set rows = [] -%}
  {%- set starts = truncate_result.start_offsets -%}
  {%- for topic in starts | list if truncate_plan is undefined or topic in _truncate_approved_topics -%}
    {%- for offset in starts[topic] -%}
      {%- set _ = rows.append({'topic': topic, 'partition': loop.index0, 'offset': offset}) -%}
    {%- endfor -%}
  {%- endfor -%}
  {{ rows }}
