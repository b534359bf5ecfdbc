---
- name: Require a choice of topics
  ansible.builtin.assert:
    that: restore_topics not in _restore_blank or restore_pattern not in _restore_blank
      or restore_config_file not in _restore_blank
    fail_msg: Set restore_topics or restore_pattern. A blank never means "all"; the pattern * does.
    quiet: true

- name: Require an approved plan
  ansible.builtin.assert:
    that: restore_plan is defined
    fail_msg: >-
      restore_require_plan is set, and restore_plan is not. Run without restore_execute first, and pass on the
      restore_plan that it publishes.
    quiet: true
  when: restore_require_plan | bool and restore_execute | bool

- name: Restore the topics, or rehearse it
  failsafe.kafka.kafka_restore:
    storage: "{{ omit if restore_storage in _restore_blank else restore_storage }}"
    storage_options: "{{ restore_storage_options | default(omit, true) }}"
    backup_id: "{{ omit if restore_backup_id in _restore_blank else restore_backup_id }}"
    config_file: "{{ restore_config_file | default(omit, true) }}"
    topics: "{{ omit if restore_topics in _restore_blank else restore_topics | failsafe.kafka.survey_list }}"
    pattern: "{{ omit if restore_pattern in _restore_blank else restore_pattern | failsafe.kafka.survey_list }}"
    exclude: "{{ omit if restore_exclude in _restore_blank else restore_exclude | failsafe.kafka.survey_list }}"
    rename: "{{ restore_rename | default(omit, true) }}"
    rename_prefix: "{{ omit if restore_rename_prefix in _restore_blank else restore_rename_prefix }}"
    partition_ids: "{{ omit if restore_partition_ids in _restore_blank else _restore_partition_ids }}"
    from_time: "{{ omit if restore_from_time in _restore_blank else restore_from_time }}"
    until_time: "{{ omit if restore_until_time in _restore_blank else restore_until_time }}"
    create_topics: "{{ omit if restore_create_topics in _restore_blank else restore_create_topics }}"
    replication_factor: "{{ omit if restore_replication_factor in _restore_blank else restore_replication_factor }}"
    config: "{{ restore_config | default(omit, true) }}"
    acls: "{{ omit if restore_acls in _restore_blank else restore_acls }}"
    consumer_groups: "{{ omit if restore_consumer_groups in _restore_blank else _restore_groups }}"
    on_conflict: "{{ restore_on_conflict | default(omit, true) }}"
    backup_to: "{{ restore_backup_to | default(omit, true) }}"
    verify: "{{ restore_verify | default(omit, true) }}"
    max_rate: "{{ omit if restore_max_rate in _restore_blank else restore_max_rate }}"
    shard: "{{ restore_shard | default(_restore_place, true) }}"
    abandon: "{{ restore_abandon | bool }}"
    allow: "{{ restore_allow | failsafe.kafka.survey_list }}"
    max_topics: "{{ omit if restore_max_topics in _restore_blank else restore_max_topics }}"
    approved_plan: "{{ restore_plan | default(omit) }}"
  # Never false: that would overrule a check_mode set on the play.
  check_mode: "{{ omit if restore_execute | bool else true }}"
  diff: true
  register: restore_result

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      # A share that is already back has an empty plan; the others' is the whole restore's.
      restore_plan: >-
        {{ _restore_results | map(attribute='plan') | selectattr('changes') | first | default(restore_result.plan) }}
  when: _restore_rehearsed

- name: Say how to go on
  ansible.builtin.debug:
    msg: "{{ restore_result.msg }}. Nothing was written; set restore_execute=true to do it."
  when: restore_result is changed and not restore_execute | bool

- name: Require every host's share
  ansible.builtin.assert:
    that: _restore_results | selectattr('complete') | length > 0
    fail_msg: >-
      The restore is unfinished, since not every share is back. No group is placed yet, and retention stays off.
      Run the play again; it goes on where each share stopped.
    quiet: true
  when:
    - not _restore_rehearsed and not restore_abandon | bool
    - restore_shard in _restore_blank
    - inventory_hostname == ansible_play_hosts[-1]
