---
# The second half of every playbook that changes nodes. A play before it has planned on each node.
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
  ansible.builtin.import_playbook: _report.yml
