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
author: []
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

- name: Name the registries that it reaches over plain HTTP
  ansible.builtin.debug:
    msg: "{{ entries | selectattr('transport', 'eq', 'http') | map(attribute='name') }}"
  vars:
    entries: >-
      {{ node.runtimes | selectattr('in_use') | map(attribute='registry_entries') | flatten
         | selectattr('transport', 'defined') }}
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
      description: How it reaches each registry that has settings, in words.
      type: dict
    registry_entries:
      description:
        - The same registries as data, sorted by name, in the form that M(nodemend.k8s.registries) takes.
        - That module takes an entry without C(unlisted) as it is, and gives a node the same routes. It may write them in another way.
      type: list
      elements: dict
      contains:
        name:
          description: The registry, or V(*) for every other one.
          type: str
        transport:
          description: V(https), V(http) or V(unverified). It is left out if the registry itself is never asked.
          type: str
        ca:
          description: The certificates that are trusted for it alone, as PEM, if there are any.
          type: str
        mirrors:
          description: Its mirrors in order, if it has any, each with C(url), C(transport), C(ca) and C(unlisted).
          type: list
          elements: dict
        fallback:
          description: Whether the registry itself is asked after its mirrors, if it has any.
          type: bool
        unlisted:
          description:
            - What else the node has for it, if anything. V(login), V(client_cert) and V(headers) are left out as secrets.
            - V(unverified) says that HTTPS without verification is tried before plain HTTP, as Docker does.
            - V(digests_only) says that it is never asked for tags.
            - V(missing_files) says that a file which it needs is missing or useless.
            - V(in_mirrors) says that one of its mirrors has C(unlisted).
          type: list
          elements: str
    pause_image:
      description: Its sandbox image, where that is known.
      type: str
    method:
      description: For containerd, V(hosts), V(legacy) or V(null).
      type: str
    schema:
      description: For containerd, the C(version) that its C(config.toml) declares.
      type: int
    hosts_directories:
      description: For containerd, the directories in which it looks for C(hosts.toml) files.
      type: list
      elements: str
    distribution_version:
      description: For MicroK8s, the version of the snap.
      type: str
    live_restore:
      description: For Docker, whether containers outlive its restart.
      type: bool
    insecure_ranges:
      description: For Docker, the ranges of addresses in which any registry is reached unverified or over plain HTTP.
      type: list
      elements: str
    logins_file:
      description: For Docker, the file whose logins come with a pull, or V(null).
      type: str
    registries_files:
      description: For CRI-O, C(registries.conf) and its drop-ins.
      type: list
      elements: str
    logins_files:
      description: For CRI-O, the files in which it looks for logins.
      type: list
      elements: str
    role:
      description: For k3s and RKE2, V(server) or V(agent).
      type: str
    template:
      description: For k3s and RKE2, the template of containerd's configuration, or V(null).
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
