---
# Ansible validates an entry point that is named like a task file, and its errors quote values, passwords included.
# No file has this name, so this is documentation only. The role checks its variables itself.
argument_specs:
  default:
    short_description: Mend the host settings that pod traffic needs
    description: >-
      Finds what on the host blocks pod traffic or cluster DNS, such as a firewall or a kernel setting, and mends only
      that.
    author: The nodemend maintainers
    options:
      nodemend_pod_network:
        type: raw
        description: C(true), or a mapping with the options of the module C(pod_network).
      nodemend_pod_cidr:
        type: list
        elements: str
        description: The pods' address ranges, in place of those that are found on the node.
      nodemend_service_cidr:
        type: list
        elements: str
        description: The Services' address ranges, likewise.
      nodemend_cluster_dns:
        type: list
        elements: str
        description: The addresses of the cluster's DNS Service.
      nodemend_pod_host_ports:
        type: list
        elements: str
        description: More host ports or ranges that pods may reach, such as C(9100/tcp) or C(8000-8099/udp).
      nodemend_pod_network_skip:
        type: list
        elements: str
        choices:
          [firewalld, ufw, forward-chain, ip-forward, br-netfilter, proxy-mode, network-manager,
           cluster-dns, resolv-conf]
        description: The fixes to report but not make.
      nodemend_runtime:
        type: str
        choices: [auto, all, containerd, crio, docker, k3s, microk8s, rke2]
        default: auto
        description: C(auto) follows the kubelet. C(all) takes every runtime that serves pulls.
      nodemend_prove:
        type: bool
        default: true
        description: C(false) skips probes and pulls, for a server that is not up yet. Health checks remain.
      nodemend_activate:
        type: bool
        default: true
        description: C(false) only writes files, with no systemd, sockets or journal, for baking node images.
      nodemend_allow_disruption:
        type: bool
        default: false
        description: C(true) goes ahead even if a restart would stop containers or wake unrelated settings.
      nodemend_change:
        type: str
        description: The id under which C(rollback) finds the change. Unset, one is generated.
      nodemend_timeout:
        type: int
        default: 120
        description: Seconds to wait for a daemon to become healthy, or for another run to leave the node.
      nodemend_max_failures:
        type: int
        default: 0
        description: How many nodes may fail or be refused before the rest are left alone.
      nodemend_report_dir:
        type: str
        description: A folder on the controller for C(report.json) and C(report.html).
      nodemend_ignore:
        type: list
        elements: str
        description: Codes of the notes and warnings that you accept. They are counted, and not shown.
      nodemend_kubeconfig:
        type: str
        description: A kubeconfig on the controller, for the cluster that the hosts are Nodes of.
      nodemend_context:
        type: str
        description: The kubeconfig's context. Unset, it is the current one.
      nodemend_cluster:
        type: bool
        description: C(true) takes the cluster from AWX's credential or from C(KUBECONFIG). C(false) leaves it out.
      nodemend_drain:
        type: bool
        description: C(true) drains a node whose change would stop its pods.
