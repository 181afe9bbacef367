---
# The last play of every playbook. Each `step` is a method of plugins/action/_rollout.py.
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
