---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, step, destroy, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
      changed_when: true
