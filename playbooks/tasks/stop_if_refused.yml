---
# A task that fails prints its whole result, and newer cores print its message twice.
- name: Show why the guards refused
  ansible.builtin.debug:
    msg: "{{ _outcome.msg.splitlines() }}"
  when: _outcome.refusals is defined

- name: Fail on the refusal
  ansible.builtin.fail:
    msg: "Refused by [{{ _outcome.refusals | map(attribute='guard') | unique | join('], [') }}], as shown above."
  when: _outcome.refusals is defined
