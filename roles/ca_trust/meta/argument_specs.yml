---
# Not `main`: Ansible would check that before every run, and its errors quote values, passwords included.
# The role checks its variables itself. Any of them may be text, and empty text means unset.
argument_specs:
  main.yml:
    short_description: Make a host, or one service on it, trust a CA
    description: >-
      Installs a CA for the whole host or for one service, and proves it against the servers that you name. It needs no
      runtime.
    author: The nodemend maintainers
    options:
      nodemend_ca:
        type: raw
        description: A CA or a list of them, each as PEM text or the path of a file on the controller.
      nodemend_ca_endpoints:
        type: raw
        description: C(https://) URLs to prove against.
      nodemend_ca_service:
        type: str
        description: The systemd unit that needs the CA, and is restarted.
      nodemend_ca_scope:
        type: str
        description: >-
          Who trusts it: C(host) (the default), or only that C(service).
      nodemend_ca_name:
        type: str
        description: A name under which a later run replaces or removes it.
      nodemend_ca_fingerprint:
        type: str
        description: >-
          The CA's SHA-256 fingerprint. With no C(nodemend_ca), it is the consent to fetch that CA from the endpoints.
      nodemend_state:
        type: str
        description: C(present) (the default), or C(absent) to take the settings away.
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
