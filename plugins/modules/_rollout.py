#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _rollout
short_description: Private. One step of this collection's playbooks and roles
description:
  - Reads the C(nodemend_) variables. Do not call it yourself, since it may change in any release.
author: The nodemend maintainers (!UNKNOWN)
options:
  step:
    description: Plan on a node, apply its plan, report on all nodes, or fail a node that needs attention.
    type: str
    choices: [plan, apply, report, verdict]
    required: true
  playbook:
    description: For V(plan), which module of C(plugin_utils/_playbooks) turns the variables into requests.
    type: str
"""

EXAMPLES = r"""
- name: Use a public role instead
  ansible.builtin.import_role:
    name: nodemend.k8s.registries
"""
