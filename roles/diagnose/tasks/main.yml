---
- name: Look at each node and plan
  nodemend.k8s._rollout:
    step: plan
    playbook: diagnose

- name: Apply the plans and report
  ansible.builtin.import_role:
    name: nodemend.k8s._rollout
