---
- name: Diagnose through the role
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: nodemend.k8s.diagnose
