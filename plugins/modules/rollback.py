#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: rollback
short_description: Undo a change, or list the recent ones
description:
  - Brings back the files of one change from the node's journal, byte for byte, and activates them.
  - A node that does not have the change, or has undone it already, is left alone. A file that was edited since is never
    overwritten.
  - The undo is itself a change, with the id C(undo-) and the old id. A node keeps its last 20 changes.
version_added: 0.1.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.disruption
options:
  change:
    description: The id of the change to undo. Without it, the module only lists.
    type: str
"""

EXAMPLES = r"""
- name: List the changes
  nodemend.k8s.rollback:
  register: journal

- name: Undo the newest
  nodemend.k8s.rollback:
    change: "{{ journal.changes[0].change }}"
  when: journal.changes | length > 0
"""

RETURN = r"""
status:
  description: One of V(ok), V(skipped), V(changed), V(would_change), V(pending), V(refused),
    V(restored) and V(failed).
  returned: always
  type: str
  sample: changed
change:
  description: The id of the undo itself.
  returned: always
  type: str
  sample: undo-20261225-070000-9f3a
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
changes:
  description: The journal before this task, newest first, each with C(change), C(time), C(summary), C(files) and
    C(undone).
  returned: success
  type: list
  elements: dict
"""
