#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: containerd_config
short_description: Set or remove keys of containerd's config.toml
description:
  - Writes each key in the file that wins, among config.toml and its imports, or in MicroK8s's template.
  - A CRI key may be given under the table name of any schema. It is written under the one that this containerd reads.
  - C(containerd config dump) must show each value in its place, and containerd is then restarted once. If it does not
    have a value, or does not start, everything is put back.
notes:
  - Settings that the dump cannot confirm get the warning C(not-proven). They are the options of runtimes other than
    runc, unknown options of runc, all runtime options on containerd 1.4, and everything on 1.2.
  - In a file of schema 4, the listeners' keys below C(grpc), C(ttrpc), C(metrics) and C(debug) go to their plugins.
  - A key that a flag of the daemon beats is refused, as is a key of a disabled plugin.
  - A new C(SystemdCgroup) also restarts a kubelet that takes its cgroup driver from containerd. While containers run,
    that needs O(allow_disruption).
version_added: 0.1.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.change
  - nodemend.k8s._common.disruption
options:
  settings:
    description:
      - Keys and values. A top-level key may be dotted, as in TOML; the keys of nested mappings are taken as they are.
      - A list replaces the old one. V(null) removes a key.
    type: dict
  absent:
    description: Dotted keys or tables to remove.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Fetch more layers at once, on containerd 1.x and 2.x alike
  nodemend.k8s.containerd_config:
    settings:
      plugins.cri.max_concurrent_downloads: 6
      debug:
        level: warn

- name: Go back to the defaults
  nodemend.k8s.containerd_config:
    absent:
      - plugins.cri.max_concurrent_downloads
      - debug.level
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
