---
- name: Trust the private CA by the playbook
  ansible.builtin.import_playbook: ../../playbooks/fix_ca_trust.yml
  vars:
    nodemend_hosts: all:!own_roots
    nodemend_ca_endpoints: https://private.test/v3
    nodemend_ca_name: lab
    nodemend_change: trust
    nodemend_serial: 100%

- name: Trust it by the role
  hosts: own_roots
  become: true
  gather_facts: false
  roles:
    - role: nodemend.k8s.ca_trust
      vars:
        nodemend_ca_endpoints: https://private.test/v3
        nodemend_ca_name: lab
        nodemend_change: trust
