---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the scenario's nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, step, create, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
      changed_when: true
