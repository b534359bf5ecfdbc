---
- name: Undo the loss
  failsafe.kafka.kafka_restore:
    undo:
      storage: "{{ _undo.storage }}"
      backup_id: "{{ _undo.id }}"
    topics: "{{ _undo.topics | default(omit) }}"
    offsets: "{{ _undo.offsets | default(omit) }}"
    on_conflict: "{{ _undo.on_conflict | default(omit) }}"
    rename_prefix: "{{ _undo.rename_prefix | default(omit) }}"
    config: "{{ _undo.config | default(omit) }}"
    replication_factor: "{{ _undo.replication_factor | default(omit) }}"
    backup_to: "{{ _undo.backup_to | default(omit) }}"
    fence: "{{ _undo.fence | default(omit) }}"
    reason: "{{ _undo.reason | default(omit) }}"
    abandon: "{{ _undo.abandon | default(omit) }}"
    allow: "{{ _undo.allow | default(omit) }}"
    approved_plan: "{{ _undo.plan | default(omit) }}"
    storage_options: "{{ undo_storage_options | default(omit, true) }}"
    encryption_key: "{{ undo_encryption_key | default(omit) }}"
  check_mode: "{{ _undo_check_mode }}"
  diff: true
  register: undo_result
  failed_when: undo_result is failed and undo_result.refusals is undefined

- name: Stop at a refusal
  ansible.builtin.import_tasks: ../../../playbooks/tasks/stop_if_refused.yml
  vars:
    _outcome: "{{ undo_result }}"

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      undo_plan: "{{ undo_result | failsafe.kafka._for_roles('published_plan', _undo) }}"

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ undo_result | failsafe.kafka._for_roles('summary', 'undo', _undo) }}"
