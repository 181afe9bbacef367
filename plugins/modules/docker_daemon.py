#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: docker_daemon
short_description: Merge or remove keys and list items of Docker's daemon.json
description:
  - Works on Docker Engine, its snap, and Mirantis Container Runtime.
  - C(insecure-registries), C(registry-mirrors), C(live-restore), C(debug) and C(labels) take a reload, and are
    confirmed from the running daemon. Any other key takes a restart, which stops containers unless C(live-restore) is
    on before or after the change.
  - After a restart, Docker must report C(log-driver), C(storage-driver), C(data-root), C(default-runtime),
    C(experimental), C(no-new-privileges), C(selinux-enabled), C(proxies), the cgroup driver, the image store and each
    runtime's path as they were given. It reports no other key, so those get the note C(not-proven).
  - Containers that exist keep their log settings until they are created again.
  - Where the unit passes C(insecure-registries) or C(registry-mirrors) as flags, the flags are edited. Any other key
    that is also a flag is refused, since Docker would not start. C(runtimes) may stand beside C(--add-runtime).
version_added: 0.1.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.change
  - nodemend.k8s._common.disruption
options:
  settings:
    description: Keys and values. Mappings are merged. V(null) removes a key, at any depth.
    type: dict
  lists:
    description: Whether the items of a list in O(settings) are added to the old ones, or take their place.
    type: str
    choices: [merge, replace]
    default: merge
  absent:
    description: Top-level keys to remove.
    type: list
    elements: str
  absent_items:
    description: For each key, the items to remove from its list.
    type: dict
"""

EXAMPLES = r"""
- name: Keep containers up across restarts, and add an insecure range
  nodemend.k8s.docker_daemon:
    settings:
      live-restore: true
      insecure-registries:
        - 192.0.2.0/24

- name: Take both away again
  nodemend.k8s.docker_daemon:
    absent:
      - live-restore
    absent_items:
      insecure-registries:
        - 192.0.2.0/24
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
