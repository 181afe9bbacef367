---
# The second half of every role. A task before it has planned on each node.
- name: Apply the plan and prove it, or put everything back
  nodemend.k8s._rollout:
    step: apply

- name: Sum up  # noqa: run-once[task]
  nodemend.k8s._rollout:
    step: report
  run_once: true

- name: Fail the nodes that need attention
  nodemend.k8s._rollout:
    step: verdict
  register: nodemend_result
