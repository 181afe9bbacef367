#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: pod_network
short_description: Mend the host settings that keep pods from the API server and from each other
description:
  - Checks each known cause, and fixes only those that it finds, now and across reboots. O(skip) lists them.
  - A firewall is made to forward for pods. On the host they get the API server, the kubelet, DNS, ICMP, whatever is
    open to other hosts, and O(pod_host_ports). Your own reject and deny rules still hold.
  - No firewall is reloaded or switched off, and SELinux is left alone.
  - Where firewalld or ufw closes the kubelet's port to the control plane, it is opened to the API servers alone.
  - Mixed iptables back ends, blocked overlay ports, missing routes and a host name that cannot register are reported,
    not changed.
  - The proof is that a running pod gets answers from the API server, from cluster DNS and from a pod on another node.
    If that fails, everything is put back, unless the node itself gets no answer from that DNS server or pod either.
    Then, and with no pod to try from, RV(proof) is V(none).
version_added: 0.1.0
author: []
extends_documentation_fragment:
  - nodemend.k8s._common
  - nodemend.k8s._common.change
  - nodemend.k8s._common.disruption
  - nodemend.k8s._common.prove
options:
  pod_cidr:
    description:
      - The whole cluster's pod ranges, IPv4 or IPv6. By default they are read from MicroK8s, k3s, RKE2, kubeadm,
        flannel, kube-proxy's rules or the CNI file.
      - A range is refused if it overlaps the node's own networks, is wider than /8 (/32 for IPv6), or holds none of
        the node's running pods.
    type: list
    elements: str
  service_cidr:
    description:
      - The service ranges. The proof connects to the first address of the first.
      - By default it takes the API server's address from kube-proxy's iptables or nftables rules.
      - Where kube-proxy uses IPVS, a firewall is opened from pods to these ranges.
    type: list
    elements: str
  cluster_dns:
    description:
      - The addresses of the cluster's DNS service, to set on a kubelet that has none or has others.
      - By default, a kubelet that has none gets the address in kube-proxy's iptables rules.
    type: list
    elements: str
  pod_host_ports:
    description:
      - More ports of the host that firewalld or ufw should let pods reach, such as V(9100/tcp) or V(8000-8099/udp).
        At most 64.
      - They are only added. Use M(nodemend.k8s.rollback) to close them again.
    type: list
    elements: str
  skip:
    description: Causes to report but not fix.
    type: list
    elements: str
    choices:
      firewalld: firewalld blocks traffic from pods, or from the control plane to the kubelet.
      ufw: ufw blocks traffic to, from or between pods, or from the control plane to the kubelet.
      forward-chain: The iptables FORWARD chain drops pod traffic.
      ip-forward: IP forwarding is off.
      br-netfilter: The module C(br_netfilter) is not loaded, or its setting is off.
      proxy-mode: MicroK8s has left C(--proxy-mode=userspace) behind.
      network-manager: NetworkManager manages Calico's interfaces.
      cluster-dns: The kubelet has no cluster DNS address.
      resolv-conf: The kubelet gives pods a loopback name server.
"""

EXAMPLES = r"""
- name: Mend whatever blocks pod traffic
  nodemend.k8s.pod_network:

- name: Also let Prometheus reach kube-proxy's metrics
  nodemend.k8s.pod_network:
    pod_host_ports:
      - 10249/tcp

- name: Name the pod range, and leave a firewalld that is managed elsewhere alone
  nodemend.k8s.pod_network:
    pod_cidr:
      - 10.244.0.0/16
    skip:
      - firewalld
"""

RETURN = r"""
pod_network:
  description: The ranges that were used, and the names of the causes that were found and of those that were fixed.
  returned: success
  type: dict
  sample:
    pod_cidr: [10.1.0.0/16]
    service_cidr: [10.152.183.0/24]
    found: [firewalld, overlay-ports]
    fixed: [firewalld]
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
proof:
  description: V(reached) if a pod got the answers that it should, else V(none), with a finding that says why.
  returned: always
  type: str
  sample: reached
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
  sample: [sysctl -w net.ipv4.ip_forward=1]
findings:
  description: Notes, warnings and errors, each with C(code), C(severity), C(message), C(evidence) and C(fix).
  returned: always
  type: list
  elements: dict
"""
