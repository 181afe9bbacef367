---
- name: Diagnose, and take any warning for a failure
  ansible.builtin.import_playbook: ../../playbooks/diagnose.yml
  vars:
    nodemend_fail_on: warning
