---
- name: Bring the node to its wanted state
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: site
    - role: nodemend.k8s.node
      vars:
        nodemend_containerd_config:
          plugins.cri.max_container_log_line_size: 4321
