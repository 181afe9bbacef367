---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Assert that the fault is there
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, step, prepare]
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: false
