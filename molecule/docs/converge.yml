---
# The manual's examples make the changes, in the order in which tests/test_examples.py follows them.
- name: Leave the nodes with the faults that the manual describes
  hosts: all
  gather_facts: false
  tasks:
    - name: Check that Ansible reaches the node
      ansible.builtin.ping:
