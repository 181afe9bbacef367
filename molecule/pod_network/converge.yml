---
- name: Mend the pod network
  ansible.builtin.import_playbook: ../../playbooks/fix_pod_network.yml
  vars:
    nodemend_change: pods
    nodemend_serial: 100%
