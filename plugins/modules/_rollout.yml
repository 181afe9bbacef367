---
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# The documentation of plugins/action/_rollout.py. As YAML, it stays out of `ansible-doc --list`.
DOCUMENTATION:
  module: _rollout
  short_description: Private. One step of this collection's playbooks and roles
  description:
    - Reads the C(nodemend_) variables for the playbook that C(_nodemend_playbook) names.
    - Do not call it yourself, since it may change in any release.
  author: []
  options:
    step:
      description:
        - Plan on a node, apply its plan, note that Ansible failed one of those two tasks, report on all nodes, or fail
          a node that needs attention.
      type: str
      choices: [plan, note_failed_plan, apply, note_failed_apply, report_playbook, report_role, fail_hosts]
      required: true

EXAMPLES: |
  - name: Use a public role instead
    ansible.builtin.import_role:
      name: nodemend.k8s.registries
