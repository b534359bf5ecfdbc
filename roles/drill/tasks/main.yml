---
- name: Read the role's variables
  ansible.builtin.set_fact:
    _drill_input: "{{ lookup('failsafe.kafka._role_input', 'drill') }}"

- name: Require a choice of topics
  ansible.builtin.fail:
    msg: Set drill_topics or drill_pattern. A blank never means "all"; the pattern ** does.
  when: _drill_input.topics is undefined and _drill_input.pattern is undefined

- name: Check the restore under scratch names
  failsafe.kafka.kafka_restore: &drill_restore
    storage: "{{ _drill_input.storage | default(omit) }}"
    backup_id: "{{ _drill_input.backup_id | default(omit) }}"
    topics: "{{ _drill_input.topics | default(omit) }}"
    pattern: "{{ _drill_input.pattern | default(omit) }}"
    exclude: "{{ _drill_input.exclude | default(omit) }}"
    rename_prefix: "{{ _drill_input.prefix | default(omit) }}"
    replication_factor: "{{ _drill_input.replication_factor | default(omit) }}"
    config: "{{ _drill_input.config | default(omit) }}"
    max_rate: "{{ _drill_input.max_rate | default(omit) }}"
    allow: "{{ _drill_input.allow | default(omit) }}"
    max_topics: "{{ _drill_input.max_topics | default(omit) }}"
    approved_plan: "{{ _drill_input.plan | default(omit) }}"
    acls: false
    consumer_groups: false
    verify: full
    storage_options: "{{ drill_storage_options | default(omit, true) }}"
    encryption_key: "{{ drill_encryption_key | default(omit) }}"
  check_mode: true
  diff: true
  register: drill_rehearsal
  failed_when: drill_rehearsal is failed and drill_rehearsal.refusals is undefined

- name: Stop at a refusal
  ansible.builtin.import_tasks: ../../../playbooks/tasks/stop_if_refused.yml
  vars:
    _outcome: "{{ drill_rehearsal }}"

- name: Require scratch names that are free
  ansible.builtin.fail:
    msg: >-
      {{ drill_rehearsal.drill_cleanup.not_ours | join(', ') }} exists, and the journal does not show that a drill made
      it and wrote all that it holds. Delete it, or set another drill_prefix.
  when: drill_rehearsal.drill_cleanup.not_ours | length > 0

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      drill_plan: >-
        {{ drill_rehearsal | failsafe.kafka._for_roles('published_plan', _drill_input, applied=_drill_input.applies) }}

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ drill_rehearsal | failsafe.kafka._for_roles('summary', 'drill', _drill_input, _drill_then) }}"
  vars:
    _drill_then: "Would then compare and delete {{ drill_rehearsal.topics | map(attribute='name') | join(', ') }}"
  when: not _drill_input.applies

- name: Run the drill
  when: _drill_input.applies
  block:
    - name: Restore under scratch names, and compare every record
      failsafe.kafka.kafka_restore: *drill_restore
      register: drill_result

    - name: Require a restore that really ran
      ansible.builtin.assert:
        that:
          - drill_result.topics | length > 0
          - drill_result.writes > 0 or drill_result is not changed
        fail_msg: Nothing was restored, so nothing is proved. The plan is empty, or the play is in check mode.
        quiet: true

    - name: Sum up the drill
      ansible.builtin.set_fact:
        drill_report: "{{ drill_result | failsafe.kafka._for_roles('drill_report') }}"

    - name: Publish the report
      ansible.builtin.set_stats:
        aggregate: false
        data:
          drill_report: "{{ drill_report }}"

  always:
    - name: Remove the topics that the drill made
      failsafe.kafka.kafka_topic:
        topics: "{{ drill_result.drill_cleanup.topics }}"
        state: absent
        approved_plan: "{{ drill_result.drill_cleanup.plan }}"
        allow: "{{ _drill_input.allow | default(omit) }}"
      when: drill_result.drill_cleanup.topics | default([]) | length > 0

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ drill_result | failsafe.kafka._for_roles('drill_summary') }}"
  when: _drill_input.applies
