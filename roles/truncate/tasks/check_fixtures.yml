---
- name: Require each fixture's topic
  ansible.builtin.fail:
    msg: truncate_fixtures must be a list of mappings, each with topic, key and value.
  when: truncate_fixtures is string or truncate_fixtures | selectattr('topic', 'undefined') | length > 0

- name: Require the fixtures that were approved
  ansible.builtin.fail:
    msg: "[drift] truncate_fixtures are not those of truncate_plan. Make a new plan."
  when:
    - truncate_plan is defined
    - _truncate_fixtures_digest not in truncate_plan | string

- name: Rehearse the fixtures
  failsafe.kafka.kafka_records:
    cluster_id: "{{ truncate_cluster_id }}"
    state: present
    topics: "{{ _truncate_topics }}"
    pattern: "{{ _truncate_pattern }}"
    exclude: "{{ _truncate_exclude }}"
    records: "{{ truncate_fixtures }}"
    allow: "{{ _truncate_allow }}"
    max_topics: "{{ omit if truncate_max_topics == '' else truncate_max_topics }}"
  check_mode: true
  diff: false
  changed_when: false
  register: _truncate_rehearsal

- name: Count the records in the fixtures' topics
  failsafe.kafka.kafka_topic_info:
    cluster_id: "{{ truncate_cluster_id }}"
    topics: "{{ _truncate_fixture_topics }}"
    include: [records]
  register: _truncate_counted

- name: Find the groups that have read the fixtures
  failsafe.kafka.kafka_consumer_group_info:
    cluster_id: "{{ truncate_cluster_id }}"
    members: false
  register: _truncate_readers
  when: _truncate_seeded | length > 0
