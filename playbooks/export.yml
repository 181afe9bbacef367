---
- name: Read what is in force on each node
  hosts: "{{ nodemend_hosts | default('all', true) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Look at each node and plan
      ansible.builtin.import_tasks: ../roles/shared_steps/tasks/plan.yml
      vars:
        # plugins/plugin_utils/_playbooks/export.py reads the variables.
        _nodemend_playbook: export

- name: Write the inventory and report
  ansible.builtin.import_playbook: _report.yml
