---
- name: Plan, apply and report
  ansible.builtin.import_role:
    name: nodemend.k8s._rollout
  vars:
    _nodemend_playbook: apply
