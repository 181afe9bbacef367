---
- name: Add a registry, which restarts containerd under a running pod
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: nodemend.k8s.registries
      vars:
        nodemend_registry: registry.test:5000
        nodemend_transport: http
