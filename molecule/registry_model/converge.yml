---
- name: Give every runtime the same list
  hosts: all
  become: true
  gather_facts: false
  roles:
    - nodemend.k8s.registries
