---
- name: Require an approved plan
  ansible.builtin.fail:
    msg: protect_require_plan is set, but protect_plan is not. Run with --check, and pass on the plan that it publishes.
  when: protect_require_plan | bool and protect_plan is undefined and not ansible_check_mode

- name: Set the protection
  failsafe.kafka.kafka_protection:
    topics: "{{ protect_topics | failsafe.kafka.survey_list }}"
    prefixes: "{{ protect_prefixes | failsafe.kafka.survey_list }}"
    state: "{{ protect_state }}"
    configs: "{{ protect_configs }}"
    close_cluster_delete: "{{ protect_close_cluster_delete }}"
    open_cluster: "{{ omit if protect_open_cluster == '' else protect_open_cluster }}"
    allow: "{{ protect_allow | failsafe.kafka.survey_list }}"
    approved_plan: "{{ protect_plan | default(omit) }}"
  diff: true
  register: protect_result

- name: Publish the plan
  ansible.builtin.set_stats:
    aggregate: false
    data:
      protect_plan: "{{ protect_result.plan }}"

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ [protect_result.msg] + protect_result.holes }}"
