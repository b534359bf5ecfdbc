---
# ansible-playbook failsafe.kafka.export -e export_path=kafka.yml
- name: Write a Kafka cluster's topics and ACLs as a vars file
  hosts: "{{ export_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/failsafe.kafka.all: "{{ kafka_connection | default({}) }}"
  tasks:
    - name: Require the file's path
      ansible.builtin.fail:
        msg: Give export_path, the vars file to write.
      when: not export_path | default('')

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
             | map(attribute='name') }}
      when: export_lacking | length > 0

    - name: Read the ACLs
      failsafe.kafka.kafka_acl_info:
      register: export_listed
      when: export_acls | default(true) | bool

    # Ansible would look for a relative path beside this playbook, inside the collection.
    - name: Write the vars file
      ansible.builtin.template:
        src: export.yml.j2
        dest: >-
          {{ export_path if export_path.startswith(('/', '~'))
             else [lookup('ansible.builtin.env', 'PWD'), export_path] | path_join }}
        mode: "0644"
