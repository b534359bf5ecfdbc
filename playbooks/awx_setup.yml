---
# CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN say how to reach AWX. docs/playbooks/awx.md lists the variables.
# ansible-playbook failsafe.kafka.awx_setup -e awx_setup_scm_url=URL -e awx_setup_image=IMAGE -e @kafka-credential.yml
- name: Set AWX up for Kafka
  hosts: localhost
  gather_facts: false
  vars:
    _files: "{{ playbook_dir }}/../awx"
    _organization: "{{ awx_setup_organization | default('Default') }}"
    _project: "{{ awx_setup_project | default('Kafka') }}"
    _inventory: "{{ awx_setup_inventory | default('Kafka jobs') }}"
    _credential: "{{ awx_setup_credential | default('Kafka') }}"
    _environment: "{{ awx_setup_execution_environment | default('failsafe-kafka') }}"
    _type: "{{ lookup('ansible.builtin.file', _files ~ '/credential-type.yml') | from_yaml }}"
    _playbooks: [audit, backup, decommission, doctor, drill, export, protect, restore, truncate, undo]
    _approved: [decommission, protect, restore, truncate, undo]
    _survey: "{{ lookup('ansible.builtin.file', _files ~ '/surveys/' ~ item ~ '.yml') | from_yaml }}"
  tasks:
    - name: Add the credential type
      awx.awx.credential_type:
        name: "{{ _type.name }}"
        description: "{{ _type.description }}"
        kind: "{{ _type.kind }}"
        inputs: "{{ _type.inputs }}"
        injectors: "{{ _type.injectors }}"

    - name: Add the cluster's credential
      awx.awx.credential:
        name: "{{ _credential }}"
        organization: "{{ _organization }}"
        credential_type: "{{ _type.name }}"
        inputs: "{{ awx_setup_credential_inputs }}"
        # AWX does not show secrets, so sending them again would be a change each time.
        update_secrets: "{{ awx_setup_update_secrets | default(false) }}"
      no_log: true
      when: awx_setup_credential_inputs is defined

    - name: Add the execution environment
      awx.awx.execution_environment:
        name: "{{ _environment }}"
        image: "{{ awx_setup_image }}"
      when: awx_setup_image is defined

    - name: Add the project
      awx.awx.project:
        name: "{{ _project }}"
        organization: "{{ _organization }}"
        scm_type: git
        scm_url: "{{ awx_setup_scm_url }}"
        scm_branch: "{{ awx_setup_scm_branch | default(omit) }}"
        wait: true
      when: awx_setup_scm_url is defined

    # The jobs run on localhost, so it needs no host.
    - name: Add the inventory
      awx.awx.inventory:
        name: "{{ _inventory }}"
        organization: "{{ _organization }}"

    - name: Add a job template for each playbook
      awx.awx.job_template:
        name: "{{ _survey.name }}"
        description: "{{ _survey.description }}"
        organization: "{{ _organization }}"
        project: "{{ _project }}"
        playbook: "{{ awx_setup_playbook_prefix | default('playbooks/') }}{{ item }}.yml"
        inventory: "{{ _inventory }}"
        execution_environment: "{{ _environment if _has_environment else omit }}"
        credentials: ["{{ _credential }}"]
        diff_mode: true
        # A workflow's node can set only what its template asks for.
        ask_credential_on_launch: true
        ask_variables_on_launch: "{{ item in _approved }}"
        ask_job_type_on_launch: "{{ item == 'protect' }}"
        survey_enabled: true
        survey_spec: "{{ _survey }}"
      vars:
        _has_environment: "{{ awx_setup_image is defined or awx_setup_execution_environment is defined }}"
      loop: "{{ _playbooks }}"

    - name: Add a workflow that plans, waits for approval and applies
      awx.awx.workflow_job_template:
        name: "{{ _survey.name }}, with approval"
        organization: "{{ _organization }}"
        # A workflow's answers would beat a node's variables, so it does not ask whether to execute.
        survey_enabled: true
        survey_spec: >-
          {{ _survey | combine({'spec': _survey.spec | rejectattr('variable', 'eq', item ~ '_execute') | list}) }}
        workflow_nodes:
          - identifier: plan
            unified_job_template: "{{ _template }}"
            job_type: "{{ 'check' if item == 'protect' else omit }}"
            related:
              credentials: "{{ _credentials }}"
              success_nodes: [{identifier: approve}]
          - identifier: approve
            unified_job_template:
              name: Approve the plan
              type: workflow_approval
              timeout: 3600
            related:
              success_nodes: [{identifier: apply}]
          - identifier: apply
            unified_job_template: "{{ _template }}"
            # As text, since AWX checks them against the survey's choices.
            extra_data: >-
              {{ {item ~ '_require_plan': 'true'} | combine({} if item == 'protect' else {item ~ '_execute': 'true'}) }}
            related:
              credentials: "{{ _credentials }}"
      vars:
        _template:
          name: "{{ _survey.name }}"
          type: job_template
          organization: {name: "{{ _organization }}"}
        _credentials:
          - name: "{{ _credential }}"
            organization: {name: "{{ _organization }}"}
      loop: "{{ _approved }}"

    - name: Schedule the backup
      awx.awx.schedule:
        name: Back up every Kafka topic
        organization: "{{ _organization }}"
        unified_job_template: "{{ _survey.name }}"
        rrule: "{{ awx_setup_backup_rrule | default('DTSTART:20260101T020000Z RRULE:FREQ=DAILY;INTERVAL=1') }}"
        extra_data:
          backup_storage: "{{ awx_setup_backup_storage }}"
          backup_pattern: "**"
          backup_keep_last_answer: "{{ awx_setup_backup_keep_last | default(14) | string }}"
          backup_verify: "false"
      loop: [backup]
      when: awx_setup_backup_storage is defined
