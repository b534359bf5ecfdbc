---
- name: Require an approved plan
  ansible.builtin.fail:
    msg: decommission_require_plan is set, but decommission_plan is not. Pass on the plan that a dry run publishes.
  when: decommission_require_plan | bool and decommission_execute | bool and decommission_plan is undefined

- name: Require the whole plan
  ansible.builtin.fail:
    msg: decommission_plan is empty, cut short or not this role's. Pass on the plan that a dry run publishes, unedited.
  when:
    - decommission_plan is defined
    - not decommission_plan or _decommission_approved.acls is undefined

- name: Require the topics and the storage
  ansible.builtin.fail:
    msg: Give decommission_topics and decommission_backup_to. Neither may be empty.
  when: not _decommission_topics or not decommission_backup_to

# The modules count only the topics that a pattern chooses, and these are all named.
- name: Limit the number of topics
  ansible.builtin.fail:
    msg: >-
      [max_topics] {{ _decommission_topics | length }} topics are named. Raise decommission_max_topics to take them all.
  when: _decommission_topics | length > (25 if decommission_max_topics == '' else decommission_max_topics | int)

- name: Find the topics' own ACLs
  failsafe.kafka.kafka_acl_info:
    resource_type: topic
    resource_name: "{{ _decommission_topics }}"
    pattern_type: literal
  register: _decommission_found
  when: decommission_remove_acls | bool

# Nobody is locked out of a topic that no longer exists.
- name: Rehearse the removal of the ACLs
  failsafe.kafka.kafka_acl:
    state: absent
    acls: "{{ _decommission_acls }}"
    allow: "{{ _decommission_allow + ['lockout'] }}"
    approved_plan: "{{ _decommission_approved.acls if decommission_plan is defined else omit }}"
  check_mode: true
  diff: false
  changed_when: false
  register: _decommission_rehearsal
  when: _decommission_acls | length > 0

- name: Back up and delete the topics
  failsafe.kafka.kafka_topic:
    topics: "{{ _decommission_topics }}"
    state: absent
    require_idle: "{{ omit if decommission_idle in (false, 'off') else decommission_idle or '7d' }}"
    require_consumed: "{{ decommission_require_consumed }}"
    backup_to: "{{ decommission_backup_to }}"
    storage_options: "{{ decommission_storage_options | default(omit, true) }}"
    allow: "{{ _decommission_allow }}"
    approved_plan: "{{ decommission_plan | default(omit) }}"
  check_mode: "{{ _decommission_check_mode }}"
  diff: true
  register: decommission_result

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      decommission_plan: >-
        {{ decommission_result.plan | combine({'acls': _decommission_rehearsal.plan | default(none)}) }}
      decommission_undo: "{{ decommission_result.undo | default({}) }}"

- name: Give clients time to create the topics again
  ansible.builtin.wait_for:
    timeout: "{{ decommission_watch_seconds }}"
  when: decommission_result.writes > 0 and decommission_watch_seconds | int > 0

- name: Look for the topics
  failsafe.kafka.kafka_topic_info:
    topics: "{{ _decommission_topics }}"
    include: []
  register: _decommission_left

- name: Require that they stayed gone
  ansible.builtin.fail:
    msg: >-
      Deleted, but a client has created it again: {{ _decommission_back | join(', ') }}. The cause is usually
      auto-creation (auto.create.topics.enable). The new topic and the ACLs were left alone. Stop the client, then run
      this again.
  vars:
    _decommission_back: "{{ decommission_result.deleted | reject('in', _decommission_gone) }}"
  when: _decommission_back | length > 0

# Last, so that no topic ever exists without its ACLs.
- name: Remove the topics' own ACLs
  failsafe.kafka.kafka_acl:
    state: absent
    acls: "{{ _decommission_acls | selectattr('resource_name', 'in', _decommission_gone) }}"
    allow: "{{ _decommission_allow + ['lockout'] }}"
    approved_plan: "{{ _decommission_rehearsal.plan }}"
  check_mode: "{{ _decommission_check_mode }}"
  diff: true
  when: _decommission_acls | length > 0

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ _decommission_lines | select }}"
  vars:
    _decommission_lines:
      - "{{ decommission_result.msg }}"
      - >-
        {{ 'Undo: backup %(backup_id)s in %(storage)s' % decommission_result.undo
           if decommission_result.undo is defined else '' }}
      - "{{ '' if decommission_execute | bool else 'This was a dry run. Set decommission_execute=true to apply it' }}"
