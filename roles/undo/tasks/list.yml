---
- name: Find the recent undos
  failsafe.kafka.kafka_backup_info:
    purpose: undo
    limit: 20
    storage: "{{ _undo_input.storage | default(omit) }}"
    topics: "{{ _undo_input.topics | default(omit) }}"
    storage_options: "{{ undo_storage_options | default(omit, true) }}"
    encryption_key: "{{ undo_encryption_key | default(omit) }}"
  register: undo_result

- name: List them
  ansible.builtin.debug:
    msg: "{{ undo_result.backups | failsafe.kafka._for_roles('undo_lines') + [_undo_next] }}"
  vars:
    _undo_next: >-
      {{ 'Nothing was changed. Run this again with undo_id set to one of these' if undo_result.backups
         else 'There is no undo in ' ~ undo_result.storage }}

# A workflow would otherwise ask for the approval of nothing.
- name: Require an id to execute
  ansible.builtin.fail:
    msg: undo_execute is set, but undo_id is not. Nothing was undone.
  when: _undo_input.execute
