---
- name: Require a choice of topics
  ansible.builtin.assert:
    that: restore_topics not in restore_blank or restore_pattern not in restore_blank or restore_config_file is truthy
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
    storage: "{{ omit if restore_storage in restore_blank else restore_storage }}"
    storage_options: "{{ restore_storage_options | default(omit, true) }}"
    backup_id: "{{ omit if restore_backup_id in restore_blank else restore_backup_id }}"
    config_file: "{{ restore_config_file | default(omit, true) }}"
    topics: "{{ omit if restore_topics in restore_blank else restore_lists.topics }}"
    pattern: "{{ omit if restore_pattern in restore_blank else restore_lists.pattern }}"
    exclude: "{{ omit if restore_exclude in restore_blank else restore_lists.exclude }}"
    rename: "{{ restore_rename | default(omit, true) }}"
    rename_prefix: "{{ omit if restore_rename_prefix in restore_blank else restore_rename_prefix }}"
    partition_ids: "{{ omit if restore_partition_ids in restore_blank else restore_lists.partition_ids }}"
    from_time: "{{ omit if restore_from_time in restore_blank else restore_from_time }}"
    until_time: "{{ omit if restore_until_time in restore_blank else restore_until_time }}"
    create_topics: "{{ omit if restore_create_topics in restore_blank else restore_create_topics }}"
    replication_factor: "{{ omit if restore_replication_factor in restore_blank else restore_replication_factor }}"
    config: "{{ restore_config | default(omit, true) }}"
    acls: "{{ omit if restore_acls in restore_blank else restore_acls }}"
    consumer_groups: "{{ omit if restore_consumer_groups in restore_blank else restore_lists.consumer_groups }}"
    on_conflict: "{{ restore_on_conflict | default(omit, true) }}"
    backup_to: "{{ restore_backup_to | default(omit, true) }}"
    verify: "{{ restore_verify | default(omit, true) }}"
    max_rate: "{{ omit if restore_max_rate in restore_blank else restore_max_rate }}"
    shard: "{{ restore_shard | default(restore_place, true) }}"
    abandon: "{{ restore_abandon | bool }}"
    allow: "{{ restore_lists.allow | default(omit, true) }}"
    max_topics: "{{ omit if restore_max_topics in restore_blank else restore_max_topics }}"
    approved_plan: "{{ restore_plan | default(omit) }}"
  check_mode: "{{ restore_rehearsing }}"
  register: restore_result

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      # A share that is already back has an empty plan; the others' is the whole restore's.
      restore_plan: >-
        {{ restore_results | map(attribute='plan') | selectattr('changes') | first | default(restore_result.plan) }}
  when: restore_rehearsing

- name: Say how to go on
  ansible.builtin.debug:
    msg: "{{ restore_result.msg }}. Nothing was written; set restore_execute=true to do it."
  when: restore_result is changed and not restore_execute | bool

- name: Require every host's share
  ansible.builtin.assert:
    that: restore_results | selectattr('complete') | length > 0
    fail_msg: >-
      The restore is unfinished, since not every share is back. No group is placed yet, and retention stays off.
      Run the play again; it goes on where each share stopped.
    quiet: true
  when:
    - not restore_rehearsing and not restore_abandon | bool
    - restore_shard in restore_blank
    - inventory_hostname == ansible_play_hosts[-1]
