---
- name: Bring the node to its wanted state
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: nodemend.k8s.node
      vars:
        nodemend_registries:
          - name: registry.test:5000
            transport: http
        nodemend_containerd_config:
          plugins.cri.max_container_log_line_size: 4321
