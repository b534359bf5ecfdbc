---
- name: Require a choice of topics
  ansible.builtin.assert:
    that: drill_topics not in _drill_blank or drill_pattern not in _drill_blank
    fail_msg: Set drill_topics or drill_pattern. A blank never means "all"; the pattern * does.
    quiet: true

- name: Require an approved plan
  ansible.builtin.assert:
    that: drill_plan is defined
    fail_msg: >-
      drill_require_plan is set, and drill_plan is not. Run without drill_execute first, and pass on the drill_plan
      that it publishes.
    quiet: true
  when: drill_require_plan | bool and drill_execute | bool

- name: Rehearse the restore under scratch names
  failsafe.kafka.kafka_restore: &drill_restore
    storage: "{{ drill_storage }}"
    storage_options: "{{ drill_storage_options | default(omit, true) }}"
    backup_id: "{{ 'latest' if drill_backup_id in _drill_blank else drill_backup_id }}"
    topics: "{{ omit if drill_topics in _drill_blank else drill_topics | failsafe.kafka.survey_list }}"
    pattern: "{{ omit if drill_pattern in _drill_blank else drill_pattern | failsafe.kafka.survey_list }}"
    exclude: "{{ omit if drill_exclude in _drill_blank else drill_exclude | failsafe.kafka.survey_list }}"
    rename_prefix: "{{ _drill_prefix }}"
    replication_factor: "{{ omit if drill_replication_factor in _drill_blank else drill_replication_factor }}"
    config: "{{ drill_config | default(omit, true) }}"
    acls: false
    consumer_groups: false
    verify: full
    max_rate: "{{ omit if drill_max_rate in _drill_blank else drill_max_rate }}"
    allow: "{{ drill_allow | failsafe.kafka.survey_list }}"
    max_topics: "{{ omit if drill_max_topics in _drill_blank else drill_max_topics }}"
    approved_plan: "{{ drill_plan | default(omit) }}"
  check_mode: true
  diff: true
  register: drill_rehearsal

- name: Require scratch names that are free
  ansible.builtin.assert:
    that: _drill_taken | length == 0
    fail_msg: >-
      {{ _drill_taken | join(', ') }} exists, and the journal does not show that a drill made it. Delete it, or set
      another drill_prefix.
    quiet: true
  vars:
    _drill_taken: "{{ drill_rehearsal.topics | rejectattr('created') | map(attribute='name') }}"

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      drill_plan: "{{ drill_rehearsal.plan }}"
  when: ansible_check_mode or not drill_execute | bool

- name: Say how to go on
  ansible.builtin.debug:
    msg: "{{ drill_rehearsal.msg }}. Nothing was written; set drill_execute=true to run the drill."
  when: not drill_execute | bool

- name: Run the drill
  when: drill_execute | bool and not ansible_check_mode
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
        drill_report:
          topics: "{{ drill_result.topics | map(attribute='source') }}"
          backup_ids: "{{ drill_result.topics | map(attribute='backup_id') | unique }}"
          records: "{{ _drill_records }}"
          restore_seconds: "{{ drill_result.restore_seconds }}"
          verify_seconds: "{{ drill_result.verify_seconds }}"
          resumed: "{{ drill_result.records_restored < _drill_records }}"
      vars:
        _drill_records: "{{ drill_result.topics | sum(attribute='records') }}"

    - name: Publish the report
      ansible.builtin.set_stats:
        aggregate: false
        data:
          drill_report: "{{ drill_report }}"

    - name: Report the time taken
      ansible.builtin.debug:
        msg: >-
          Restored {{ drill_report.records }} records of {{ drill_report.topics | join(', ') }} from backup
          {{ drill_report.backup_ids | join(', ') }} in {{ drill_report.restore_seconds }} s, and compared them in
          {{ drill_report.verify_seconds }} s.{{ ' An earlier drill had done part of this, so the times are too short.'
          if drill_report.resumed else '' }}
  always:
    - name: Remove the topics that the drill made
      failsafe.kafka.kafka_topic:
        topics: "{{ _drill_made }}"
        state: absent
        allow: "{{ drill_allow | failsafe.kafka.survey_list }}"
      vars:
        _drill_made: "{{ drill_result.created | default([]) | select('match', _drill_prefix | regex_escape) }}"
      when: _drill_made | length > 0
