---
# The second half of every playbook. A play before it has planned on each node.
- name: Change the nodes that need it, canaries first
  hosts: "{{ query('nodemend.k8s._rollout', 'changing') }}"
  serial: "{{ query('nodemend.k8s._rollout', 'serial') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Apply the plan and prove it, or put everything back
      nodemend.k8s._rollout:
        step: apply

- name: Report
  strategy: linear
  hosts: "{{ query('nodemend.k8s._rollout', 'reporting') }}"
  gather_facts: false
  tasks:
    - name: Sum up  # noqa: run-once[task]
      nodemend.k8s._rollout:
        step: report
      run_once: true

    - name: Fail the nodes that need attention
      nodemend.k8s._rollout:
        step: verdict
