---
- name: Require each fixture's topic
  ansible.builtin.fail:
    msg: truncate_fixtures must be a list of mappings, each with topic, key and value.
  when: _truncate.fixtures is string or _truncate.fixtures | selectattr('topic', 'undefined') | list | length > 0

- name: Require the fixtures that were approved
  ansible.builtin.fail:
    msg: "[drift] truncate_fixtures are not those of truncate_plan. Make a new plan."
  when:
    - _truncate.plan is defined
    - _truncate_fixtures_digest not in _truncate.plan | string

- name: Check the fixtures
  failsafe.kafka.kafka_records:
    cluster_id: "{{ _truncate.cluster_id }}"
    state: present
    topics: "{{ _truncate.topics | default(omit) }}"
    pattern: "{{ _truncate.pattern | default(omit) }}"
    exclude: "{{ _truncate.exclude | default(omit) }}"
    records: "{{ _truncate.fixtures | default(omit) }}"
    max_topics: "{{ _truncate.max_topics | default(omit) }}"
    allow: "{{ _truncate_allow }}"
  check_mode: true
  diff: false
  changed_when: false
  register: _truncate_seeding

- name: Count the records in the fixtures' topics
  failsafe.kafka.kafka_topic_info:
    cluster_id: "{{ _truncate.cluster_id }}"
    topics: "{{ _truncate_fixture_topics }}"
    include: [records]
  register: _truncate_counted

- name: Find the groups that have read the fixtures
  failsafe.kafka.kafka_consumer_group_info:
    cluster_id: "{{ _truncate.cluster_id }}"
    members: false
  register: _truncate_readers
  when: >-
    _truncate.fixtures
    | failsafe.kafka._for_roles('untouched_fixtures', _truncate_seeding, _truncate_counted, {}) | length > 0
