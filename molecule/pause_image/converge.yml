---
# Each node's image and login are among its host variables, in nodes.py.
- name: Fix the pause image
  ansible.builtin.import_playbook: ../../playbooks/fix_pause_image.yml
  vars:
    nodemend_serial: 100%
    nodemend_timeout: 30
