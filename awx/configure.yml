---
# Creates or updates nodemend's objects in AWX. It needs the awx.awx collection. See docs/guides/awx.md.
- name: Set nodemend up in AWX
  hosts: localhost
  gather_facts: false
  vars_files:
    - vars/surveys.yml
    - vars/templates.yml
  vars:
    awx_organization: Default
    awx_project: nodemend
    awx_environment: nodemend
  tasks:
    - name: Check the settings
      ansible.builtin.validate_argument_spec:
        argument_spec:
          awx_project_url: {type: str, required: true}
          awx_image: {type: str, required: true}
          awx_inventory: {type: str, required: true}
          awx_credentials: {type: list, elements: str, required: true}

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

    - name: Add the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        project: "{{ awx_project }}"
        playbook: "{{ item.playbook }}"
        inventory: "{{ awx_inventory }}"
        credentials: "{{ awx_credentials }}"
        execution_environment: "{{ awx_environment }}"
        become_enabled: true
        diff_mode: true
        ask_inventory_on_launch: true
        ask_limit_on_launch: true
        ask_job_type_on_launch: true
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

    - name: Add its steps, last first, since a link needs its target
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ awx_workflow.name }}"
        organization: "{{ awx_organization }}"
        lookup_organization: "{{ awx_organization }}"
        identifier: "{{ item.identifier }}"
        unified_job_template: "{{ item.unified_job_template | default(omit) }}"
        approval_node: "{{ item.approval_node | default(omit) }}"
        always_nodes: "{{ item.always_nodes | default(omit) }}"
        success_nodes: "{{ item.success_nodes | default(omit) }}"
      loop: "{{ awx_workflow.steps | reverse | list }}"
      loop_control:
        label: "{{ item.identifier }}"
