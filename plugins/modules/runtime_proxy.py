#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: runtime_proxy
short_description: Give the container runtime a proxy for its pulls
description:
  - Sets C(HTTP_PROXY), C(HTTPS_PROXY) and C(NO_PROXY) where the runtime's winning value comes from, and restarts it.
    What is left out stays as the node has it.
  - C(NO_PROXY) keeps its entries, and gains the cluster's own ranges and names.
  - A proxy that does not answer, that rejects the login, or with which a registry in use would no longer be reached is
    refused before any write. Afterwards the running process must have the settings, or the change is undone.
  - A login goes only in a file that other users cannot read.
version_added: 0.2.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.change
  - nodemend.k8s._common.disruption
  - nodemend.k8s._common.prove
  - nodemend.k8s._common.runtime
options:
  https:
    description:
      - The proxy for HTTPS registries, such as V(http://proxy.test:3128). Its scheme is the one that the proxy itself
        speaks, which is C(http) if it is left out.
      - Special characters in a login are escaped for you. A C(%) before two hexadecimal digits counts as an escape.
      - The login V(********) keeps the one that the node has for that host and port.
    type: str
  http:
    description: The proxy for plain-HTTP registries, in the same form.
    type: str
  no_proxy:
    description:
      - Hosts, domains, addresses and ranges to keep from the proxy. Given alone, they are added for the proxy that the
        node has.
      - A range counts only for a host that is named by its address.
    type: list
    elements: str
  only_if_different:
    description:
      - V(true) leaves a node as it is if it has these proxies and entries already. Its C(NO_PROXY) then does not gain
        the cluster's own entries, and its login is not moved to a file that only root can read.
    type: bool
    default: false
  state:
    description:
      - V(absent) takes away the proxies and the entries that are named, or any proxy if nothing is named.
        C(NO_PROXY) goes with the last proxy.
    type: str
    choices: [present, absent]
    default: present
  registry:
    description: Registries that the runtime must reach afterwards.
    type: list
    elements: str
  image:
    description: An image that the runtime must pull afterwards.
    type: str
"""

EXAMPLES = r"""
- name: Pull through the site's proxy, except from our own registry
  nodemend.k8s.runtime_proxy:
    http: http://proxy.test:3128
    https: http://proxy.test:3128
    no_proxy: [registry.test, .corp.test]

- name: Go without a proxy again
  nodemend.k8s.runtime_proxy:
    state: absent
"""

RETURN = r"""
status:
  description: One of V(ok), V(changed), V(would_change), V(pending), V(refused), V(restored) and V(failed).
  returned: always
  type: str
  sample: changed
change:
  description: The id to give to M(nodemend.k8s.rollback).
  returned: always
  type: str
  sample: 20261225-070000-9f3a
runtime:
  description: The runtime that the change was for. Several are joined by commas.
  returned: always
  type: str
  sample: containerd
proof:
  description: The weakest of the proofs, which is V(pulled), V(reached) or V(none).
  returned: always
  type: str
  sample: pulled
pods_start:
  description: Whether a trial pod started, or V(null) if none was tried.
  returned: always
  type: bool
pods_start_reason:
  description: Why the trial pod failed, or why there was none.
  returned: always
  type: str
files:
  description: The files that were written or removed.
  returned: always
  type: list
  elements: str
actions:
  description: What was reloaded, restarted or run.
  returned: always
  type: list
  elements: str
  sample: [restart containerd.service]
findings:
  description: Notes, warnings and errors, each with C(code), C(severity), C(message), C(evidence) and C(fix).
  returned: always
  type: list
  elements: dict
"""
