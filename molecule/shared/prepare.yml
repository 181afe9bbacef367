---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Assert that the fault is there
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, step, prepare, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
      changed_when: false
