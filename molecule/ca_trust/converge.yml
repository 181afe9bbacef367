---
- name: Trust the private CA
  ansible.builtin.import_playbook: ../../playbooks/fix_ca_trust.yml
  vars:
    nodemend_ca_endpoints: https://private.test/v3
    nodemend_ca_name: lab
    nodemend_change: trust
    nodemend_serial: 100%
