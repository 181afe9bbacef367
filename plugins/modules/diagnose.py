#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: diagnose
short_description: Find why a node cannot pull images or start pods, and how to mend it
description:
  - Audits the runtime in use, the kubelet, the pause image, certificates and the pod network.
  - Tests each pull that is named, pasted, or logged as failed in the last hour, with the runtime's own settings.
  - It changes nothing, and pulls no image unless O(pull) says so.
version_added: 0.1.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.runtime
options:
  image:
    description: Images to test, as pods name them.
    type: list
    elements: str
  registry:
    description: Registries to test as far as their API, as C(host[:port]).
    type: list
    elements: str
  error_file:
    description:
      - A file on the controller with error text, of up to 10 MiB. Nothing in it is taken for a template.
      - It is read together with O(error).
    type: str
  error:
    description:
      - Pasted error text of up to 10 MiB, a list of its lines, or events as data.
      - The node contacts the registries and servers that it names, up to ten of each.
    type: raw
  pull:
    description:
      - V(true) has the runtime really pull the named images, and remove those that were not there.
      - Check mode never pulls.
    type: bool
    default: false
  upgrade_to:
    description:
      - The versions for which the node gets a verdict, as in V(containerd=2.1,kubelet=1.35).
      - It can also be a mapping or a list.
    type: raw
  prove:
    description: V(false) leaves out the trial of a pod.
    type: bool
    default: true
  timeout:
    description: Seconds to wait for a daemon to answer.
    type: int
    default: 120
  wanted:
    description:
      - Wanted state to compare the node with. A difference is a C(drift) finding.
      - Its keys are the inventory variables of the playbook C(apply) without C(nodemend_), such as C(registries).
    type: dict
  fail_on:
    description: Fail if a finding is this grave, or graver.
    type: str
    choices: [never, note, warning, error]
    default: never
seealso:
  - plugin: nodemend.k8s.explain_error
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Find why an image cannot be pulled
  nodemend.k8s.diagnose:
    image: registry.test:5000/app:1
  register: diagnosis

- name: Show the fixes
  ansible.builtin.debug:
    msg: "{{ diagnosis.findings | rejectattr('severity', 'eq', 'note') | map(attribute='fix') }}"

- name: Fail a node that has a fault or has drifted
  nodemend.k8s.diagnose:
    wanted:
      registries:
        - name: registry.test:5000
          transport: http
    fail_on: warning
"""

RETURN = r"""
findings:
  description: The gravest first, each with C(code), C(severity), C(message), C(evidence) and C(fix).
  returned: always
  type: list
  elements: dict
runtime:
  description: The runtime that was examined, or V(null). Several are joined by commas.
  returned: always
  type: str
  sample: containerd
pods_start:
  description: Whether a trial pod started, or V(null) if none was tried.
  returned: always
  type: bool
pods_start_reason:
  description: Why the trial pod failed, or why there was none.
  returned: always
  type: str
pulls:
  description: Each pull that was named, pasted or logged.
  returned: when the node was examined
  type: list
  elements: dict
  contains:
    runtime:
      description: The runtime whose settings were followed.
      type: str
    registry:
      description: The registry, as the image names it.
      type: str
    image:
      description: The image, or V(null).
      type: str
    works:
      description: Whether the runtime can pull it, or V(null) if the runtime has not shown either.
      type: bool
    endpoints:
      description: In order, each with C(url) and C(detail), and the C(step) and C(code) of its failure or V(null).
      type: list
      elements: dict
registries:
  description: How the runtime reaches each registry that has settings or was tested.
  returned: when the node was examined
  type: dict
pause_image:
  description: The pause image in the runtime's files, or V(null).
  returned: when the node was examined
  type: str
  sample: registry.k8s.io/pause:3.10
upgrade:
  description: The verdict for O(upgrade_to). It rests on a model of those versions, which are not run.
  returned: when O(upgrade_to) was given and the node was examined
  type: dict
  contains:
    to:
      description: The versions.
      type: str
      sample: containerd=2.1,kubelet=1.35
    verdict:
      description: V(ready), V(will_break) or V(not_judged).
      type: str
    reason:
      description: What was not judged and why, and in which order to upgrade. It may be empty.
      type: str
over_threshold:
  description: Whether a finding meets O(fail_on).
  returned: when the node was examined
  type: bool
"""
