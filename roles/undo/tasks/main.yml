---
- name: Read the role's variables
  ansible.builtin.set_fact:
    _undo_input: "{{ lookup('failsafe.kafka._role_input', 'undo') }}"

- name: Require the storage
  ansible.builtin.fail:
    msg: undo_storage is empty. Give the folder or URL that the task had as backup_to.
  when: _undo_input.storage is undefined

- name: Choose between listing and undoing
  ansible.builtin.include_tasks: "{{ 'list.yml' if _undo_input.id is undefined else 'undo.yml' }}"
