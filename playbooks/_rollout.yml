---
# The second half of every playbook. A play before it has planned on each node.
# Each `step` is a method of plugins/action/_rollout.py.
- name: Change the nodes that need it, canaries first
  hosts: "{{ query('nodemend.k8s._rollout', 'changing') }}"
  serial: "{{ query('nodemend.k8s._rollout', 'serial') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Apply
      any_errors_fatal: false
      block:
        - name: Apply the plan and prove it, or put everything back
          nodemend.k8s._rollout:
            step: apply
      rescue:
        - name: Count the host whose task failed
          nodemend.k8s._rollout:
            step: note_failed_apply

- name: Report
  strategy: linear
  hosts: "{{ query('nodemend.k8s._rollout', 'reporting') }}"
  gather_facts: false
  tasks:
    - name: Report
      # These tasks connect to nothing, and must also run for a host whose connection variables are broken.
      delegate_to: "{{ 'localhost' if _nodemend_plan.failed | default(false) else inventory_hostname }}"
      vars:
        ansible_connection: local
        ansible_become: false
      block:
        - name: Sum up  # noqa: run-once[task]
          nodemend.k8s._rollout:
            step: report_playbook
          run_once: true

        - name: Fail the nodes that need attention
          nodemend.k8s._rollout:
            step: fail_hosts
          changed_when: false
