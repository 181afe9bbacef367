---
# Not `main`: Ansible would check that before every run, and its errors quote values, passwords included.
# The role checks its variables itself. Any of them may be text, and empty text means unset.
argument_specs:
  main.yml:
    short_description: Point a node at a sandbox image that it can pull
    description: Sets the sandbox image, stores its registry's login, and pulls it ahead of the first pod.
    author: The nodemend maintainers
    options:
      nodemend_pause_image:
        type: str
        description: The sandbox image. A part that is left out, such as the tag, stays as the node has it.
      nodemend_store_login:
        type: raw
        description: C(false) uses the login only to pre-pull. The default is C(true).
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
