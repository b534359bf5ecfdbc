---
- name: Read the role's variables
  ansible.builtin.set_fact:
    _protect_input: "{{ lookup('failsafe.kafka._role_input', 'protect') }}"

- name: Find the topics that Schema Registry, Connect, MirrorMaker and Streams rest on
  failsafe.kafka.kafka_topic_info:
    pattern: ["*", "_*"]
    include: []
  register: _protect_found
  when: _protect_input.infrastructure

- name: Set the protection
  failsafe.kafka.kafka_protection:
    topics: "{{ _protect_input.topics | default([]) + _protect_infrastructure | map(attribute='topic') | list }}"
    prefixes: "{{ _protect_input.prefixes | default([]) }}"
    state: "{{ _protect_input.state | default(omit) }}"
    configs: "{{ _protect_input.configs | default(omit) }}"
    close_cluster_delete: "{{ _protect_input.close_cluster_delete | default(omit) }}"
    open_cluster: "{{ _protect_input.open_cluster | default(omit) }}"
    allow: "{{ _protect_input.allow | default(omit) }}"
    approved_plan: "{{ _protect_input.plan | default(omit) }}"
  vars:
    # Streams truncates these itself, and would be denied that.
    _protect_infrastructure: >-
      {{ _protect_found.infrastructure | default([]) | rejectattr('topic', 'search', '-repartition$') | list }}
  diff: true
  register: protect_result
  failed_when: protect_result is failed and protect_result.refusals is undefined

- name: Stop at a refusal
  ansible.builtin.import_tasks: ../../../playbooks/tasks/stop_if_refused.yml
  vars:
    _outcome: "{{ protect_result }}"

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      protect_plan: "{{ protect_result | failsafe.kafka._for_roles('published_plan', _protect_input) }}"

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ [protect_result.msg] + protect_result.holes + [_protect_way_back] }}"
  vars:
    _protect_way_back: >-
      To undo this, run it again with protect_state={{ 'absent' if _protect_input.state == 'present' else 'present' }}
