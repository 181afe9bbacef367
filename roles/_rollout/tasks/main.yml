---
- name: Plan on each node
  ansible.builtin.import_tasks: plan.yml

- name: Apply
  any_errors_fatal: false
  block:
    - name: Apply the plan and prove it, or put everything back
      nodemend.k8s._rollout:
        step: apply
      when: _nodemend_plan.waits_as | default('') == 'worker'
      ignore_errors: false

    - name: Do the same on the control planes, one at a time
      nodemend.k8s._rollout:
        step: apply
      when: _nodemend_plan.waits_as | default('') == 'control plane'
      ignore_errors: false
  rescue:
    - name: Count the host whose task failed
      nodemend.k8s._rollout:
        step: note_failed_apply

- name: Report
  # These tasks connect to nothing, and must also run for a host whose connection variables are broken.
  delegate_to: "{{ 'localhost' if _nodemend_plan.failed | default(false) else inventory_hostname }}"
  vars:
    ansible_connection: local
    ansible_become: false
  block:
    - name: Sum up
      nodemend.k8s._rollout:
        step: report_role

    - name: Fail the nodes that need attention
      nodemend.k8s._rollout:
        step: fail_hosts
      register: nodemend_result
