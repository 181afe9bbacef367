#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: microk8s_args
short_description: Set or remove flags and variables in MicroK8s's args files
description:
  - Edits one file in C(/var/snap/microk8s/current/args), as bash or kubelite reads it, and restarts the one unit that
    reads it. If that unit does not come back, the file is restored.
  - From MicroK8s 1.21 the Kubernetes components share one process, so a kubelet flag also pauses that node's API
    server. Pods keep running.
  - A flag that the node's MicroK8s deletes at every start is refused. So is a control plane's file on a worker node.
  - After C(microk8s stop), the file is written and nothing is started.
notes:
  - The files of the kubelet and the C(kube-) components restart C(snap.microk8s.daemon-kubelite), or before 1.21 the
    component's own unit. C(ctr), C(kubectl) and C(kubectl-env) restart nothing. Any other file restarts the unit of its
    name.
  - After a restart, containerd must serve CRI, and a kubelet must answer on its health port and stay up for 5 seconds.
    Any other service must stay up for 10.
  - containerd, and each component before 1.21, must then run with the flags, and containerd with the variables. The
    other services show neither, so they get the note C(not-proven).
  - If a launcher rewrites a flag, as it puts back a missing C(--resolv-conf), the change is undone.
  - A new variable goes above the first line that uses it.
  - C(traefik) is refused where it is a directory, as in MicroK8s's own layout.
  - The flags that MicroK8s deletes, such as C(--pod-infra-container-image), are read from the node's own snap.
  - containerd's C(--address) and C(--config), and kubelite's C(--start-control-plane), are refused.
  - A value with a space or a quote is refused in a file that kubelite reads. Command substitution and file name
    patterns are refused in a file that bash reads.
  - The playbooks skip a control plane's file on a worker node, where this module refuses it.
version_added: 0.1.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.change
  - nodemend.k8s._common.disruption
options:
  service:
    description: The file's name. Those that end in C(-env) take O(variables), and the others take O(flags).
    type: str
    required: true
    choices:
      - apiserver-proxy
      - cluster-agent
      - containerd
      - containerd-env
      - ctr
      - etcd
      - flanneld
      - flanneld-env
      - k8s-dqlite
      - k8s-dqlite-env
      - kube-apiserver
      - kube-controller-manager
      - kube-proxy
      - kube-scheduler
      - kubectl
      - kubectl-env
      - kubelet
      - kubelite
      - traefik
  flags:
    description:
      - Names, with or without their dashes, and values. A list repeats the flag, and V(null) removes it.
      - C(${SNAP_DATA}) and the like are written as they are, for MicroK8s to expand.
    type: dict
  variables:
    description: Names and values, which are taken literally. V(null) removes a variable.
    type: dict
  absent:
    description: The flags, or the variables, to remove.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Allow more pods
  nodemend.k8s.microk8s_args:
    service: kubelet
    flags:
      max-pods: 200

- name: Leave the userspace proxy mode
  nodemend.k8s.microk8s_args:
    service: kube-proxy
    absent:
      - proxy-mode

- name: Pull through a proxy
  nodemend.k8s.microk8s_args:
    service: containerd-env
    variables:
      HTTPS_PROXY: http://proxy.test:3128
      NO_PROXY: 10.1.0.0/16,10.152.183.0/24,registry.test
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
