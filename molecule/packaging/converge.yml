---
- name: Use a role with values as a survey delivers them
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: nodemend.k8s.registries
      nodemend_registry: "\r\nregistry.test:5000\r\n"
      nodemend_transport: http
      nodemend_password: ""
      nodemend_state: ""
      nodemend_prove: ""
      nodemend_timeout: "60"
      nodemend_allow_disruption: "false"
