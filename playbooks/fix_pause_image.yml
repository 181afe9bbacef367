---
- name: Fix the pause image
  hosts: "{{ nodemend_hosts | default('all', true) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Look at each node and plan
      nodemend.k8s._rollout:
        step: plan
        playbook: fix_pause_image

- name: Apply the plans and report
  ansible.builtin.import_playbook: _rollout.yml
