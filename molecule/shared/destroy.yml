---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the scenario's lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, step, destroy]
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: true
