---
- name: Require an approved plan
  ansible.builtin.fail:
    msg: truncate_require_plan is set, but truncate_plan is not. Pass on the plan that a dry run publishes.
  when: truncate_require_plan | bool and truncate_execute | bool and truncate_plan is undefined

- name: Require the cluster's id
  ansible.builtin.fail:
    msg: truncate_cluster_id is empty. Give the id of the cluster to truncate, which kafka_cluster_info returns.
  when: not truncate_cluster_id

# In the tasks below, their own cluster_id silently replaces one from module_defaults.
- name: Require that the connection's cluster id fits too
  failsafe.kafka.kafka_cluster_info:
    include: []

- name: Check the fixtures before anything is lost
  ansible.builtin.include_tasks: check_fixtures.yml
  when: truncate_fixtures | length > 0

- name: Truncate the topics
  failsafe.kafka.kafka_records:
    cluster_id: "{{ truncate_cluster_id }}"
    state: absent
    topics: "{{ _truncate_topics }}"
    pattern: "{{ _truncate_pattern }}"
    exclude: "{{ _truncate_left_alone }}"
    all: "{{ omit if _truncate_bounds else true }}"
    before_time: "{{ omit if truncate_before_time == '' else truncate_before_time }}"
    keep_records: "{{ omit if truncate_keep_records == '' else truncate_keep_records }}"
    keep_size: "{{ omit if truncate_keep_size == '' else truncate_keep_size }}"
    allow: "{{ _truncate_allow }}"
    max_topics: "{{ omit if truncate_max_topics == '' else truncate_max_topics }}"
    require_consumed: "{{ truncate_require_consumed }}"
    backup_to: "{{ omit if truncate_backup_to == '' else truncate_backup_to }}"
    storage_options: "{{ truncate_storage_options | default(omit, true) }}"
    approved_plan: "{{ truncate_plan | default(omit) }}"
  check_mode: "{{ _truncate_check_mode }}"
  diff: true
  register: truncate_result

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      truncate_plan: >-
        {{ truncate_result.plan | combine({'fixtures': _truncate_fixtures_digest, 'uncut': _truncate_uncut}) }}
      truncate_undo: "{{ truncate_result.undo | default({}) }}"

# After a dry run the logs still start where they did, so `to: earliest` would not show the moves.
- name: Show the idle groups that would move to the new start
  failsafe.kafka.kafka_consumer_group:
    cluster_id: "{{ truncate_cluster_id }}"
    group_pattern: "*"
    offsets: "{{ _truncate_new_starts }}"
    only_forward: true
    on_live: skip
  check_mode: true
  diff: true
  when: truncate_move_groups | bool and _truncate_only_planned | length > 0

# Not only the topics cut just now: a killed run may have cut others and left their groups behind.
- name: Move idle groups to the new start
  failsafe.kafka.kafka_consumer_group:
    cluster_id: "{{ truncate_cluster_id }}"
    group_pattern: "*"
    topics: "{{ _truncate_topics if truncate_plan is undefined else omit }}"
    pattern: "{{ _truncate_pattern if truncate_plan is undefined else _truncate_approved_topics }}"
    exclude: "{{ _truncate_left_alone }}"
    to: earliest
    only_forward: true
    on_live: skip
  check_mode: "{{ _truncate_check_mode }}"
  diff: true
  when:
    - truncate_move_groups | bool
    - _truncate_only_planned | length == 0
    - truncate_plan is undefined or _truncate_approved_topics | length > 0

- name: Seed the fixtures
  failsafe.kafka.kafka_records:
    cluster_id: "{{ truncate_cluster_id }}"
    state: present
    topics: "{{ _truncate_fixture_topics }}"
    records: "{{ truncate_fixtures }}"
    allow: "{{ _truncate_allow }}"
    backup_to: "{{ omit if truncate_backup_to == '' else truncate_backup_to }}"
    storage_options: "{{ truncate_storage_options | default(omit, true) }}"
  check_mode: "{{ _truncate_check_mode }}"
  diff: true
  # Before the cut is made, the module would compare the fixtures with records that are about to go.
  when: truncate_fixtures | length > 0 and not _truncate_only_planned

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ _truncate_lines | select }}"
  vars:
    _truncate_lines:
      - "{{ truncate_result.msg }}"
      - >-
        {{ 'Would then seed the fixtures: %d' % truncate_fixtures | length
           if truncate_fixtures and _truncate_only_planned else '' }}
      - >-
        {{ 'Undo: backup %(backup_id)s in %(storage)s' % truncate_result.undo
           if truncate_result.undo is defined else '' }}
      - "{{ '' if truncate_execute | bool else 'This was a dry run. Set truncate_execute=true to apply it' }}"
