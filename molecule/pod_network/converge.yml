---
- name: Mend the pod network by the playbook
  ansible.builtin.import_playbook: ../../playbooks/fix_pod_network.yml
  vars:
    nodemend_hosts: all:!forward
    nodemend_change: pods
    nodemend_serial: 100%

- name: Mend it by the role
  hosts: forward
  become: true
  gather_facts: false
  roles:
    - role: nodemend.k8s.pod_network
      vars:
        nodemend_change: pods
