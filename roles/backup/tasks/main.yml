---
- name: Require an approved plan
  ansible.builtin.assert:
    that: backup_plan is defined
    fail_msg: backup_require_plan is true, and backup_plan is not set. Run this role with --check to publish a plan.
    quiet: true
  when: backup_require_plan | bool and not ansible_check_mode

- name: Agree on one backup between the hosts
  when: backup_shared_by_play
  # Under `serial` this runs once a batch, and later batches take the first one's id.
  run_once: true  # noqa: run-once[task]
  block:
    # With nothing new this gives the last backup's id. Unlike a share, it also foresees what the keep rules remove.
    - name: Rehearse the whole backup
      failsafe.kafka.kafka_backup:
        storage: "{{ backup_storage }}"
        storage_options: "{{ backup_storage_options | default(omit) }}"
        topics: "{{ backup_topic_list or omit }}"
        pattern: "{{ backup_pattern_list or omit }}"
        exclude: "{{ backup_exclude_list or omit }}"
        backup_id: "{{ omit if backup_id == '' else backup_id }}"
        keep_last: "{{ omit if backup_keep_last == '' else backup_keep_last }}"
        keep_within: "{{ omit if backup_keep_within == '' else backup_keep_within }}"
        allow: "{{ backup_allow_list }}"
        approved_plan: "{{ backup_plan | default(omit) }}"
      check_mode: true
      changed_when: ansible_check_mode and backup_rehearsal is changed
      register: backup_rehearsal

    - name: Name the backup that the hosts share
      ansible.builtin.set_fact:
        backup_shared_id: >-
          {{ hostvars[ansible_play_hosts_all[0]].backup_shared_id | default(backup_rehearsal.backup_id)
             if ansible_play_hosts_all[0] not in ansible_play_batch else backup_rehearsal.backup_id }}

- name: Back up the topics
  failsafe.kafka.kafka_backup:
    storage: "{{ backup_storage }}"
    storage_options: "{{ backup_storage_options | default(omit) }}"
    topics: "{{ backup_topic_list or omit }}"
    pattern: "{{ backup_pattern_list or omit }}"
    exclude: "{{ backup_exclude_list or omit }}"
    backup_id: "{{ (backup_default_id or omit) if backup_id == '' else backup_id }}"
    keep_last: "{{ omit if backup_keep_last == '' else backup_keep_last }}"
    keep_within: "{{ omit if backup_keep_within == '' else backup_keep_within }}"
    compression: "{{ backup_compression }}"
    max_rate: "{{ omit if backup_max_rate == '' else backup_max_rate }}"
    verify: "{{ backup_verify | bool }}"
    shard: "{{ backup_shard or backup_place }}"
    allow: "{{ backup_allow_list }}"
    approved_plan: "{{ backup_plan | default(omit) }}"
  vars:
    backup_place: "{{ ansible_play_hosts_all.index(inventory_hostname) + 1 }}/{{ ansible_play_hosts_all | length }}"
    backup_default_id: >-
      {{ 'awx-' ~ awx_workflow_job_id if backup_shard and awx_workflow_job_id is defined
         else backup_shared_id if backup_shared_by_play else '' }}
  register: backup_result

- name: Require every host's share
  ansible.builtin.assert:
    that: backup_finishers | length > 0
    fail_msg: >-
      Backup {{ backup_result.backup_id }} does not exist, since not every share reached the storage. Check that all
      hosts finished, and that they share one storage. Run the play again; what was uploaded is reused.
    quiet: true
  vars:
    backup_finishers: >-
      {{ ansible_play_hosts | map('extract', hostvars) | selectattr('backup_result.missing_shares', 'defined')
         | rejectattr('backup_result.missing_shares') | map(attribute='inventory_hostname') }}
  when:
    - not ansible_check_mode
    - backup_shared_by_play
    - inventory_hostname == ansible_play_hosts[-1]

# Hosts that start together each count without the new backup, so the one that completes it counts again.
- name: Apply the keep rules to the finished backup
  failsafe.kafka.kafka_backup:
    state: absent
    storage: "{{ backup_storage }}"
    storage_options: "{{ backup_storage_options | default(omit) }}"
    topics: "{{ backup_topic_list or omit }}"
    pattern: "{{ backup_pattern_list or omit }}"
    exclude: "{{ backup_exclude_list or omit }}"
    keep_last: "{{ omit if backup_keep_last == '' else backup_keep_last }}"
    keep_within: "{{ omit if backup_keep_within == '' else backup_keep_within }}"
    allow: "{{ backup_allow_list }}"
    approved_plan: "{{ backup_plan | default(omit) }}"
  throttle: 1
  when:
    - backup_keep_last != '' or backup_keep_within != ''
    - backup_shared_by_play or backup_shard is truthy
    - not backup_result.missing_shares

# A real run publishes none: it would bind a later backup node of the same workflow to what is already saved.
- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      backup_plan: "{{ (backup_rehearsal if backup_shared_by_play else backup_result).plan }}"
  when: ansible_check_mode and backup_plan is undefined

- name: Publish the backup's id
  ansible.builtin.set_stats:
    aggregate: false
    data:
      backup_taken:
        storage: "{{ backup_result.storage }}"
        backup_id: "{{ backup_result.backup_id }}"
  when: not ansible_check_mode and not backup_result.missing_shares and backup_result.backup_id is not none
