---
- name: Find what is wrong on each node
  hosts: "{{ nodemend_hosts | default('all', true) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Look at each node and plan
      nodemend.k8s._rollout:
        step: plan
        playbook: diagnose

- name: Apply the plans and report
  ansible.builtin.import_playbook: _rollout.yml
