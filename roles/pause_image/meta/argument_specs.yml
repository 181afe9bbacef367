---
# Ansible validates an entry point that is named like a task file, and its errors quote values, passwords included.
# No file has this name, so this is documentation only. The role checks its variables itself.
argument_specs:
  default:
    short_description: Point a node at a sandbox image that it can pull
    description: Sets the sandbox image, stores its registry's login, and pulls it ahead of the first pod.
    author: The nodemend maintainers
    options:
      nodemend_pause_image:
        type: str
        description: The sandbox image. A part that is left out, such as the tag, stays as the node has it.
      nodemend_store_login:
        type: bool
        default: true
        description: C(false) uses the login only to pre-pull.
      nodemend_transport:
        type: str
        choices: [https, http, unverified, detect]
        description: How the registry is spoken to. Unset, it stays as the node has it.
      nodemend_ca:
        type: raw
        description: A CA or a list of them, each as PEM text or the path of a file on the controller.
      nodemend_ca_fingerprint:
        type: str
        description: The SHA-256 fingerprint of a certificate to fetch from the registry, and to trust for it alone.
      nodemend_login_store:
        type: str
        choices: [runtime, kubelet]
        default: runtime
        description: Where a new login is kept.
      nodemend_username:
        type: str
        description: The registry's user name. A login that is stored on a node serves every pod there.
      nodemend_password:
        type: str
        description: Its password or token. Given alone, it is for the user that the node has.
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
