---
# The tests run the playbooks, since those need the relay to the API server that the tests hold.
- name: Reach the cluster's nodes
  hosts: all
  gather_facts: false
  tasks:
    - name: Log in
      ansible.builtin.ping:
