---
- name: Fix the registry
  ansible.builtin.import_playbook: ../../fix-insecure-registry.yml
  vars:
    nodemend_registry: registry.test:5000
    nodemend_image: registry.test:5000/app:1
