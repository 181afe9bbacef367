---
# Each node's image and login are among its host variables, in nodes.py.
- name: Fix the pause image by the playbook
  ansible.builtin.import_playbook: ../../playbooks/fix_pause_image.yml
  vars:
    nodemend_hosts: all:!bearer16
    nodemend_serial: 100%
    nodemend_timeout: 30

- name: Fix it by the role
  hosts: bearer16
  become: true
  gather_facts: false
  roles:
    - role: nodemend.k8s.pause_image
      vars:
        nodemend_timeout: 30
