---
# Ansible validates an entry point that is named like a task file, and its errors quote values, passwords included.
# No file has this name, so this is documentation only. The role checks its variables itself.
argument_specs:
  default:
    short_description: Set up registries on whichever runtime a node has, and prove it with a pull
    description: >-
      Applies C(nodemend_registries), and any registry named by C(nodemend_registry) or C(nodemend_image), as one
      transaction. Unlike the playbook C(fix_insecure_registry), it detects a transport only when told to.
    author: The nodemend maintainers
    options:
      nodemend_registries:
        type: list
        elements: dict
        description: A list of entries, as in the module C(registries).
      nodemend_registry:
        type: list
        elements: str
        description: >-
          C(host[:port]), or several split by commas, spaces or lines. Case, a scheme and a trailing slash are forgiven.
      nodemend_image:
        type: str
        description: An image to prove with. Its registry is the default for C(nodemend_registry).
      nodemend_state:
        type: str
        choices: [present, absent]
        default: present
        description: C(absent) takes the settings away.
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
      nodemend_pull_secret:
        type: str
        description: C(NAMESPACE/NAME) of a secret in the cluster to prove with. It is stored nowhere.
      nodemend_drain:
        type: bool
        description: C(true) drains a node whose change would stop its pods.
