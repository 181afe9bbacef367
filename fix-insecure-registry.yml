---
- name: Fix an insecure registry
  ansible.builtin.import_playbook: playbooks/fix_insecure_registry.yml
