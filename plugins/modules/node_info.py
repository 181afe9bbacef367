#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_info
short_description: Describe a node's runtimes, kubelet and registry settings
description:
  - Reports what is in force. It changes nothing, so its diff is always empty, and it returns no secret.
  - For k3s and RKE2, the version is that of the bundled containerd, while it runs.
version_added: 0.1.0
author: The nodemend maintainers (!UNKNOWN)
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.runtime
"""

EXAMPLES = r"""
- name: Look at the node
  nodemend.k8s.node_info:
  register: node

- name: Show how the runtime in use reaches each registry
  ansible.builtin.debug:
    msg: "{{ node.runtimes | selectattr('in_use') | map(attribute='registries') }}"
"""

RETURN = r"""
runtime:
  description: The runtime that a change would be for, or V(null). Several are joined by commas.
  returned: always
  type: str
  sample: containerd
runtimes:
  description: Every runtime that is installed.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: One of the choices of O(runtime).
      type: str
    version:
      description: Its version.
      type: str
    in_use:
      description: Whether O(runtime) selects it.
      type: bool
    unit:
      description: Its systemd unit.
      type: str
    running:
      description: Whether it has a process.
      type: bool
    serves_pulls:
      description: Whether CRI or the Docker API answers.
      type: bool
    containers:
      description: How many containers it runs.
      type: int
    socket:
      description: Its socket.
      type: str
    config_files:
      description: The files that it reads when it starts.
      type: list
      elements: str
    registries:
      description: How it reaches each registry that has settings.
      type: dict
    pause_image:
      description: Its sandbox image, where that is known.
      type: str
    method:
      description: For containerd, V(hosts), V(legacy) or V(null).
      type: str
kubelet:
  description: Its C(version), C(unit), C(running) and C(endpoint), or V(null) if the node has none.
  returned: success
  type: dict
findings:
  description: Notes, warnings and errors, each with C(code), C(severity), C(message), C(evidence) and C(fix).
  returned: always
  type: list
  elements: dict
"""
