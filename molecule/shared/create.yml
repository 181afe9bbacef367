---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Reserve a slot for the scenario's lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, step, reserve]
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: true

    - name: Start the network, the registries and the nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, step, create]
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      changed_when: true
