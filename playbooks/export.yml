---
# ansible-playbook failsafe.kafka.export -e export_path=kafka.yml
- name: Write a Kafka cluster's topics, ACLs and quotas as a vars file
  hosts: "{{ export_hosts | default('localhost', true) }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  tasks:
    - name: Require the file's path
      ansible.builtin.fail:
        msg: Give export_path, the vars file to write.
      when: not export_path | default('') and awx_job_id is undefined

    - name: Read the topics
      failsafe.kafka.kafka_topic_info:
        topics: "{{ export_topics | default([]) | failsafe.kafka.survey_list or omit }}"
        pattern: "{{ export_pattern | default([]) | failsafe.kafka.survey_list or omit }}"
        exclude: "{{ export_exclude | default([]) | failsafe.kafka.survey_list }}"
        include: []
      register: export_described

    - name: Require all that was asked for
      ansible.builtin.fail:
        msg: >-
          Cannot export {{ export_lacking | join(', ') }}. Each topic must exist, and the caller needs describe_configs
          on it. Mend that, or name it under export_exclude.
      vars:
        export_lacking: >-
          {{ export_described.missing + export_described.topics | selectattr('config', 'none')
             | map(attribute='name') | list }}
      when: export_lacking | length > 0

    - name: Read the ACLs
      failsafe.kafka.kafka_acl_info:
      register: export_listed
      when: export_acls | default('') in ('', none) or export_acls | bool

    - name: Read the quotas
      failsafe.kafka.kafka_quota_info:
      register: export_limited
      # A login that may read topics and ACLs has always been enough, unless the quotas are asked for.
      failed_when: export_limited is failed and export_quotas | default('') not in ('', none)
      when: export_quotas | default('') in ('', none) or export_quotas | bool

    - name: Say that the quotas are left out
      ansible.builtin.debug:
        msg: "The export holds no quotas. {{ export_limited.msg }}"
      when: export_limited is not skipped and export_limited.entries is undefined

    # One text, since AWX would pass the names in a mapping on as numbers and booleans.
    - name: Publish the vars file
      ansible.builtin.set_stats:
        aggregate: false
        data:
          export_yaml: "{{ lookup('ansible.builtin.template', 'export.yml.j2') }}"

    # Ansible would look for a relative path beside this playbook, inside the collection.
    - name: Write the vars file
      ansible.builtin.template:
        src: export.yml.j2
        dest: >-
          {{ export_path if export_path.startswith(('/', '~'))
             else [lookup('ansible.builtin.env', 'PWD'), export_path] | path_join }}
        mode: "0644"
      when: export_path | default('', true) | length > 0
