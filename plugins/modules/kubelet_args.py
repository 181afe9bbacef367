#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: kubelet_args
short_description: Set or remove kubelet flags, wherever their effective values come from
description:
  - Reads the unit, its drop-ins and its environment files as systemd does, and edits the source that wins. A vendor's
    unit is overridden by a drop-in, never edited. On MicroK8s it edits C(args/kubelet). k3s and RKE2 are refused.
  - A flag that this kubelet does not know is refused before any write.
  - After the restart, the flags are confirmed on the running process, which must stay healthy. Otherwise everything is
    put back.
  - A comment after a continuation backslash makes systemd drop the flags below it. Such a unit is refused with the line
    named, or mended if O(allow_disruption) is set.
version_added: 0.1.0
author: The nodemend maintainers (!UNKNOWN)
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.change
  - nodemend.k8s._common.disruption
options:
  flags:
    description:
      - Names, with or without the leading dashes, and their values. V(null) removes a flag.
      - Booleans and numbers become their text, and a list is joined by commas. Quote a value such as V(1.10).
    type: dict
  absent:
    description: Flags to remove, from every place that gives them.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Set the cluster's DNS server and raise the pod limit
  nodemend.k8s.kubelet_args:
    flags:
      cluster-dns: [192.0.2.10]
      max-pods: 200

- name: Remove a flag that kubelet 1.35 does not start with
  nodemend.k8s.kubelet_args:
    absent:
      - pod-infra-container-image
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
  sample: [restart kubelet.service]
findings:
  description: Notes, warnings and errors, each with C(code), C(severity), C(message), C(evidence) and C(fix).
  returned: always
  type: list
  elements: dict
flag_sources:
  description: The file and line of the winning value of each of the kubelet's flags.
  returned: success, except on MicroK8s
  type: dict
  sample: {"max-pods": "/etc/default/kubelet:1"}
"""
