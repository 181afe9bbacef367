---
# Ansible validates an entry point that is named like a task file, and its errors quote values, passwords included.
# No file has this name, so this is documentation only. The role checks its variables itself.
argument_specs:
  default:
    short_description: Give the container runtime a proxy for its pulls
    description: Sets, extends or removes the runtime's proxy, and keeps the cluster's own addresses from it.
    author: The nodemend maintainers
    options:
      nodemend_proxy:
        type: str
        description: The proxy's URL, for HTTP and HTTPS. A login of ******** keeps the one that the node has.
      nodemend_no_proxy:
        type: list
        elements: str
        description: Hosts, domains and ranges to keep from the proxy, besides the cluster's own.
      nodemend_state:
        type: str
        choices: [present, absent]
        default: present
        description: With absent, the named proxy or entries are taken away, or any proxy if none is named.
      nodemend_registry:
        type: list
        elements: str
        description: Registries that the runtime must reach afterwards.
      nodemend_image:
        type: str
        description: An image that the runtime must pull afterwards.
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
      nodemend_pull_secret:
        type: str
        description: C(NAMESPACE/NAME) of a secret in the cluster to prove with. It is stored nowhere.
      nodemend_drain:
        type: bool
        description: C(true) drains a node whose change would stop its pods.
