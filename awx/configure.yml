---
# Creates or updates nodemend's objects in AWX. It needs the awx.awx collection. See docs/guides/awx.md.
- name: Set nodemend up in AWX
  hosts: localhost
  gather_facts: false
  vars_files:
    - vars/credential_types.yml
    - vars/surveys.yml
    - vars/templates.yml
  vars:
    awx_organization: Default
    awx_project: nodemend
    awx_environment: nodemend
    awx_forks: 25
    awx_login_types: 2
  tasks:
    - name: Check the settings
      ansible.builtin.validate_argument_spec:
        argument_spec:
          awx_project_url: {type: str, required: true}
          awx_image: {type: str, required: true}
          awx_inventory: {type: str, required: true}
          awx_credentials: {type: list, elements: str, required: true}
          awx_forks: {type: int}
          awx_login_types: {type: int}

    - name: Register the execution environment
      awx.awx.execution_environment:
        name: "{{ awx_environment }}"
        description: Ansible with tomlkit, for nodemend.
        organization: "{{ awx_organization }}"
        image: "{{ awx_image }}"
        credential: "{{ awx_image_credential | default(omit) }}"

    - name: Add the project, and wait for its first sync
      awx.awx.project:
        name: "{{ awx_project }}"
        description: Mend Kubernetes nodes that cannot pull images or start pods.
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ awx_project_url }}"
        scm_branch: "{{ awx_project_branch | default(omit) }}"
        credential: "{{ awx_project_credential | default(omit) }}"
        default_environment: "{{ awx_environment }}"

    - name: Add the credential types for registry logins
      vars:
        # AWX fills these in.
        login:
          registry: !unsafe "{{ registry }}"
          username: !unsafe "{{ username }}"
          password: !unsafe "{{ password }}"
      awx.awx.credential_type:
        name: "{{ awx_login_type.name }}{{ ' ' ~ item if item > 1 else '' }}"
        description: "{{ awx_login_type.description }}"
        kind: cloud
        inputs: "{{ awx_login_type.inputs }}"
        injectors:
          extra_vars: "{{ {'awx_nodemend_login_' ~ item: login} }}"
      loop: "{{ range(1, awx_login_types | int + 1) | list }}"

    - name: Find the credentials of those types
      ansible.builtin.set_fact:
        awx_logins: >-
          {{ query('awx.awx.controller_api', 'credentials', return_all=true,
                   query_params={'credential_type__name__startswith': awx_login_type.name}) }}

    # A template loses every credential that is not listed here. So the logins that someone has given it are listed
    # too, unless awx_credentials has another of the same type.
    - name: Add the job templates
      vars:
        attached_ids: >-
          {{ query('awx.awx.controller_api', 'job_templates',
                   query_params={'name': item.name, 'organization__name': awx_organization})
             | map(attribute='summary_fields.credentials') | flatten | map(attribute='id') | list }}
        taken_types: >-
          {{ awx_logins | selectattr('name', 'in', awx_credentials) | map(attribute='credential_type') | list }}
        kept_logins: >-
          {{ awx_logins | selectattr('id', 'in', attached_ids) | rejectattr('credential_type', 'in', taken_types)
             | map(attribute='id') | map('string') | list }}
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        project: "{{ awx_project }}"
        playbook: "{{ item.playbook }}"
        inventory: "{{ awx_inventory }}"
        credentials: "{{ [awx_credentials, kept_logins] | flatten }}"
        execution_environment: "{{ awx_environment }}"
        become_enabled: true
        diff_mode: true
        forks: "{{ awx_forks }}"
        ask_inventory_on_launch: true
        ask_credential_on_launch: true
        ask_limit_on_launch: true
        ask_job_type_on_launch: true
        ask_forks_on_launch: true
        ask_verbosity_on_launch: true
        # It would let whoever may launch a job set any of Ansible's variables.
        ask_variables_on_launch: false
        survey_enabled: true
        survey_spec:
          name: "{{ item.name }}"
          description: "{{ item.description }}"
          spec: "{{ item.survey | map('extract', awx_questions) | list }}"
      loop: "{{ awx_job_templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Add the workflow
      awx.awx.workflow_job_template:
        name: "{{ awx_workflow.name }}"
        description: "{{ awx_workflow.description }}"
        organization: "{{ awx_organization }}"
        inventory: "{{ awx_inventory }}"
        ask_inventory_on_launch: true
        ask_limit_on_launch: true
        survey_enabled: true
        survey_spec:
          name: "{{ awx_workflow.name }}"
          description: "{{ awx_workflow.description }}"
          spec: "{{ awx_workflow.survey | map('extract', awx_questions) | list }}"

    - name: Add its steps
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ awx_workflow.name }}"
        organization: "{{ awx_organization }}"
        lookup_organization: "{{ awx_organization }}"
        identifier: "{{ item.identifier }}"
        unified_job_template: "{{ item.unified_job_template | default(omit) }}"
        approval_node: "{{ item.approval_node | default(omit) }}"
      loop: "{{ awx_workflow.steps }}"
      loop_control:
        label: "{{ item.identifier }}"

    # Given an approval and its links at once, awx.awx also tries to link the approval's template, and fails.
    - name: Link the steps
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ awx_workflow.name }}"
        organization: "{{ awx_organization }}"
        identifier: "{{ item.identifier }}"
        always_nodes: "{{ item.always_nodes | default(omit) }}"
        success_nodes: "{{ item.success_nodes | default(omit) }}"
      loop: "{{ awx_workflow.steps }}"
      loop_control:
        label: "{{ item.identifier }}"
      when: item.always_nodes is defined or item.success_nodes is defined
