---
- name: Find what is wrong on each node
  hosts: "{{ nodemend_hosts | default('all', true) }}"
  # All hosts are one batch. The lookup loads the code for a cluster once, and not in each fork.
  serial: >-
    {{ query('nodemend.k8s._rollout', 'with_cluster')
       if nodemend_kubeconfig is defined or nodemend_cluster is defined else 0 }}
  become: true
  gather_facts: false
  tasks:
    - name: Look at each node and plan
      ansible.builtin.import_tasks: ../roles/shared_steps/tasks/plan.yml
      vars:
        # plugins/plugin_utils/_playbooks/diagnose.py reads the variables.
        _nodemend_playbook: diagnose

- name: Report
  ansible.builtin.import_playbook: _report.yml
