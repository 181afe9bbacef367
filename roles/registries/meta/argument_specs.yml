---
# Not `main`: Ansible would check that before every run, and its errors quote values, passwords included.
# The role checks its variables itself. Any of them may be text, and empty text means unset.
argument_specs:
  main.yml:
    short_description: Set up registries on whichever runtime a node has, and prove it with a pull
    description: >-
      Applies C(nodemend_registries), and any registry named by C(nodemend_registry) or C(nodemend_image), as one
      transaction. Unlike the playbook C(fix_insecure_registry), it detects a transport only when told to.
    author: The nodemend maintainers
    options:
      nodemend_registries:
        type: raw
        description: A list of entries, as in the module C(registries).
      nodemend_registry:
        type: raw
        description: >-
          C(host[:port]), or several split by commas, spaces or lines. Case, a scheme and a trailing slash are forgiven.
      nodemend_image:
        type: raw
        description: An image to prove with. Its registry is the default for C(nodemend_registry).
      nodemend_state:
        type: str
        description: C(present) (the default), or C(absent) to take the settings away.
      nodemend_transport:
        type: str
        description: C(https), C(http), C(unverified) or C(detect). Unset, it stays as the node has it.
      nodemend_ca:
        type: raw
        description: A CA or a list of them, each as PEM text or the path of a file on the controller.
      nodemend_ca_fingerprint:
        type: str
        description: The SHA-256 fingerprint of a certificate to fetch from the registry, and to trust for it alone.
      nodemend_login_store:
        type: str
        description: Where a new login is kept, with the C(runtime) (the default) or with the C(kubelet).
      nodemend_username:
        type: str
        description: The registry's user name. A login that is stored on a node serves every pod there.
      nodemend_password:
        type: raw
        description: Its password or token. Given alone, it is for the user that the node has.
      nodemend_runtime:
        type: str
        description: >-
          C(auto) (the default) follows the kubelet. Otherwise C(all), C(containerd), C(crio), C(docker), C(k3s),
          C(microk8s) or C(rke2).
      nodemend_prove:
        type: raw
        description: C(false) skips probes and pulls, for a server that is not up yet. Health checks remain.
      nodemend_activate:
        type: raw
        description: C(false) only writes files, with no systemd, sockets or journal, for baking node images.
      nodemend_allow_disruption:
        type: raw
        description: C(true) goes ahead even if a restart would stop containers or wake unrelated settings.
      nodemend_change:
        type: raw
        description: The id under which C(rollback) finds the change. Unset, one is generated.
      nodemend_timeout:
        type: raw
        description: >-
          Seconds to wait for a daemon to become healthy, or for another run to leave the node. The default is 120.
      nodemend_max_failures:
        type: raw
        description: How many nodes may fail or be refused before the rest are left alone. The default is 0.
      nodemend_report_dir:
        type: str
        description: A folder on the controller for C(report.json) and C(report.html).
      nodemend_ignore:
        type: raw
        description: Codes of the notes and warnings that you accept. They are counted, and not shown.
