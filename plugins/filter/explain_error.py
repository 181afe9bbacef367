# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: explain_error
short_description: Find the faults in pasted Kubernetes and container runtime errors
version_added: 0.1.0
author: The nodemend maintainers
description:
  - Reads C(kubectl describe pod), C(kubectl get events) as text or JSON, and log lines of the kubelet, containerd,
    Docker and CRI-O. Wrapped lines, escaped quotes, colour codes and prose around them do no harm.
  - It contacts nothing, so it names what the text shows. M(nodemend.k8s.diagnose) finds the cause on each node.
notes:
  - Ansible templates a variable before any filter sees it. Read text that may hold braces with the
    P(ansible.builtin.file#lookup) lookup, or mark it C(!unsafe).
  - Lines about the image that this collection probes registries with are ignored.
options:
  _input:
    description: The text, up to 10 MiB. A list of lines, or JSON that is already parsed, also works.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Explain a saved pod description
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.file', 'describe-pod.txt') | nodemend.k8s.explain_error }}"

- name: List the registries that nodes take for HTTPS by mistake
  ansible.builtin.debug:
    msg: >-
      {{ events.stdout | nodemend.k8s.explain_error | selectattr('code', 'eq', 'http-registry')
         | map(attribute='registry') | select | unique }}
"""

RETURN = r"""
_value:
  description: One finding for each fault, image and node, the gravest first. Empty if the text shows no known fault.
  type: list
  elements: dict
  contains:
    code:
      description:
        - For a pull, V(http-registry), V(https-registry), V(untrusted-ca), V(certificate-name), V(certificate-dates),
          V(client-certificate), V(unauthorized), V(image-not-found), V(wrong-platform), V(rate-limited), V(dns),
          V(unreachable), V(proxy), V(disk-full), V(image-format), V(corrupt-layer), V(pull-cut-off) or V(pause-image).
          V(pull-failed) is a note that names the image of a failed pull whose cause is not in the text.
        - Otherwise V(cri-not-loaded), V(containerd-config), V(ignored-config), V(docker-config), V(kubelet-flag),
          V(cgroup-driver), V(service-failed), V(pod-spec), V(pod-network) or V(cluster-dns).
      type: str
    severity:
      description: V(error), V(warning) or V(note). A failed attempt that the runtime may get past is a note.
      type: str
    message:
      description: What is wrong.
      type: str
    evidence:
      description: A short piece of the text, with credentials masked and template delimiters split by a space.
      type: str
    fix:
      description: A command to run from a checkout of this collection, or plain advice.
      type: str
    image:
      description: The image, as the text first names it, or V(null).
      type: str
    registry:
      description: The registry, as C(host) or C(host:port), or V(null).
      type: str
    node:
      description: The node's name in Kubernetes or in its log, which the inventory may not share, or V(null).
      type: str
    cause:
      description: For V(pause-image), the code of the pull's own failure if it is known. Otherwise V(null).
      type: str
    count:
      description: How often the fault occurs, including the repeats that an event reports.
      type: int
"""

import json
from collections.abc import Callable, Mapping, Sequence

from ansible.errors import AnsibleFilterError

from ..plugin_utils._core.findings import BadInput
from ..plugin_utils._explain.parsed_errors import Explanation, explain


def explain_error(value: object) -> list[Explanation]:
    try:
        return explain(_as_text(value))
    except BadInput as error:
        raise AnsibleFilterError(f"explain_error: {error}") from None


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # Ansible before 2.19 parses a variable that looks like JSON, whether asked to or not.
    if isinstance(value, Mapping):
        return json.dumps(dict(value), default=str, ensure_ascii=False)
    if isinstance(value, Sequence):
        return "\n".join(_as_text(item) for item in value)
    # An undefined variable raises its own, clearer error when it is turned into text.
    message = f"Expected text, not {str(value)[:40]!r}."
    raise BadInput(message, "Pass the error's text, or a list of its lines.")


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], list[Explanation]]]:
        return {"explain_error": explain_error}
