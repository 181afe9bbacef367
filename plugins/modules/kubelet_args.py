#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: kubelet_args
short_description: Set or remove kubelet flags, wherever their effective values come from
description:
  - Reads the unit, its drop-ins and its environment files as systemd does, and edits the source that wins. A vendor's
    unit is overridden by a drop-in, never edited. On MicroK8s it edits C(args/kubelet). k3s and RKE2 are refused.
  - A flag that this kubelet does not know is refused before any write. So is a C(cgroup-driver) that it would
    ignore, since from 1.31 it takes that of containerd 2.
  - After the restart, the flags are confirmed on the running process, which must stay healthy. Otherwise everything is
    put back.
  - A comment after a continuation backslash makes systemd drop the flags below it. Such a unit is refused with the line
    named, or mended if O(allow_disruption) is set.
notes:
  - A new flag goes to C(KUBELET_EXTRA_ARGS) in C(/etc/default/kubelet) or C(/etc/sysconfig/kubelet) on kubeadm's
    layout, to C(KUBELET_ARGS) in C(kubelet.env) on Kubespray's, and to C(ExecStart=) in a hand-written unit.
  - Nothing under C(/usr), C(/lib) or C(/run) is edited. If a vendor's unit has no variable for a new flag, it goes to
    C(/etc/systemd/system/kubelet.service.d/zz-nodemend.conf).
  - C(EnvironmentFile=) wins over C(Environment=), and a later file wins over an earlier one. The forms C(--flag value)
    and C(--flag_name=value) are recognised too.
  - Of a repeated flag, only the last is changed. If its repeats add up, as with C(--cluster-dns) and C(--node-labels),
    the value that you give becomes the whole list.
  - An installer may overwrite its own files, such as C(kubeadm-flags.env) and C(kubelet.env), so give it the flag too.
  - The node's own kubelet parses the flags with C(--help) before any write. After the restart, it must answer on its
    health port and keep running for five more seconds.
  - MicroK8s's kubelite cannot be asked about a flag beforehand, and does not show its flags. The proof there is a new,
    healthy process. An unknown flag stops it, and the change is undone.
  - A kubelet that is stopped, or whose node has not joined a cluster, only gets its files, and RV(status) is
    V(pending). A rollback restarts it if it has been started since.
  - A unit that starts the kubelet through C(sh -c) is refused. So is an environment file whose flags directly follow a
    byte-order mark, since systemd ignores that assignment.
  - A restart leaves pods running, but the kubelet then stops those that no longer fit or are not its own. While the
    node has running containers, the changes in the next three notes therefore need O(allow_disruption), in a rollback
    too. Values in the kubelet's config file count as the flags do.
  - Any change to C(hostname-override), C(root-dir), the runtime's endpoint, C(cgroup-driver), C(cgroup-root),
    C(cgroups-per-qos), C(reserved-cpus), or a policy of the CPU, memory or topology manager can stop pods.
  - So can changing or removing C(pod-manifest-path), C(manifest-url) or C(kubeconfig), and removing an entry of
    C(allowed-unsafe-sysctls).
  - So can lowering C(max-pods) or C(pods-per-core) below the number of running containers. For C(kube-reserved),
    C(system-reserved), C(eviction-hard) and C(eviction-soft), it is raising an amount, or changing one between a size
    and a percentage.
version_added: 0.1.0
author: []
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
