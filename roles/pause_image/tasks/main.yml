---
- name: Look at each node and plan
  nodemend.k8s._rollout:
    step: plan
    playbook: fix_pause_image

- name: Apply the plans and report
  ansible.builtin.import_role:
    name: nodemend.k8s._rollout
