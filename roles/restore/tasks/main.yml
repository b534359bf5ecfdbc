---
- name: Read the role's variables
  ansible.builtin.set_fact:
    _restore: "{{ lookup('failsafe.kafka._role_input', 'restore') }}"

- name: Require a choice of topics
  ansible.builtin.fail:
    msg: Set restore_topics or restore_pattern. A blank never means "all"; the pattern ** does.
  when: _restore | list | intersect(['topics', 'pattern', 'config_file']) | length == 0

- name: Restore the topics
  failsafe.kafka.kafka_restore:
    storage: "{{ _restore.storage | default(omit) }}"
    backup_id: "{{ _restore.backup_id | default(omit) }}"
    config_file: "{{ _restore.config_file | default(omit) }}"
    topics: "{{ _restore.topics | default(omit) }}"
    pattern: "{{ _restore.pattern | default(omit) }}"
    exclude: "{{ _restore.exclude | default(omit) }}"
    rename: "{{ _restore.rename | default(omit) }}"
    rename_prefix: "{{ _restore.rename_prefix | default(omit) }}"
    partition_ids: "{{ _restore.partition_ids | default(omit) }}"
    from_time: "{{ _restore.from_time | default(omit) }}"
    until_time: "{{ _restore.until_time | default(omit) }}"
    create_topics: "{{ _restore.create_topics | default(omit) }}"
    replication_factor: "{{ _restore.replication_factor | default(omit) }}"
    config: "{{ _restore.config | default(omit) }}"
    acls: "{{ _restore.acls | default(omit) }}"
    on_conflict: "{{ _restore.on_conflict | default(omit) }}"
    offsets: "{{ _restore.offsets | default(omit) }}"
    backup_to: "{{ _restore.backup_to | default(omit) }}"
    fence: "{{ _restore.fence | default(omit) }}"
    reason: "{{ _restore.reason | default(omit) }}"
    verify: "{{ _restore.verify | default(omit) }}"
    max_rate: "{{ _restore.max_rate | default(omit) }}"
    abandon: "{{ _restore.abandon | default(omit) }}"
    allow: "{{ _restore.allow | default(omit) }}"
    max_topics: "{{ _restore.max_topics | default(omit) }}"
    approved_plan: "{{ _restore.plan | default(omit) }}"
    consumer_groups: "{{ omit if _restore.consumer_groups is undefined else _restore_groups }}"
    shard: "{{ _restore.shard | default(_restore_place) }}"
    storage_options: "{{ restore_storage_options | default(omit, true) }}"
    encryption_key: "{{ restore_encryption_key | default(omit) }}"
  check_mode: "{{ _restore_check_mode }}"
  diff: true
  register: restore_result
  failed_when: restore_result is failed and restore_result.refusals is undefined

- name: Stop at a refusal
  ansible.builtin.import_tasks: ../../../playbooks/tasks/stop_if_refused.yml
  vars:
    _outcome: "{{ restore_result }}"

- name: Require every host's shard
  ansible.builtin.fail:
    msg: >-
      The restore is unfinished, since not every shard is back. No group is placed yet, and retention stays off.
      Run the play again; it goes on where each shard stopped.
  when:
    - _restore_whole | failsafe.kafka._for_roles('was_applied', _restore)
    - not _restore.abandon and _restore.shard is undefined
    - inventory_hostname == ansible_play_hosts[-1]
    - _restore_results | selectattr('complete') | list | length == 0

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      restore_plan: "{{ _restore_whole | failsafe.kafka._for_roles('published_plan', _restore) }}"

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ restore_result | failsafe.kafka._for_roles('summary', 'restore', _restore) }}"
