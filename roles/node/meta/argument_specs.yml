---
# Not `main`: Ansible would check that before every run, and its errors quote values, passwords included.
# The role checks its variables itself. Any of them may be text, and empty text means unset.
argument_specs:
  main.yml:
    short_description: Bring a node to all of the inventory's wanted state
    description: >-
      Applies registries, the pause image, CAs, runtime settings, flags and the pod network as one transaction. Each
      takes effect only on the nodes where it applies.
    author: The nodemend maintainers
    options:
      nodemend_registries:
        type: raw
        description: A list of entries, as in the module C(registries).
      nodemend_pause_image:
        type: str
        description: The sandbox image. A part that is left out, such as the tag, stays as the node has it.
      nodemend_trusted_cas:
        type: raw
        description: >-
          A list of entries with C(ca), C(fingerprint), C(name), C(endpoints), C(service), C(scope) and C(state), as in
          the module C(ca_trust).
      nodemend_containerd_config:
        type: raw
        description: Keys of C(config.toml) and their values. C(null) removes a key.
      nodemend_docker_daemon:
        type: raw
        description: Keys of C(daemon.json) and their values. C(null) removes a key.
      nodemend_kubelet_flags:
        type: raw
        description: The kubelet's flags and their values. C(null) removes a flag.
      nodemend_microk8s_flags:
        type: raw
        description: For each MicroK8s args file, its flags or variables and their values.
      nodemend_pod_network:
        type: raw
        description: C(true), or a mapping with any of C(pod_cidr), C(service_cidr), C(cluster_dns) and C(skip).
      nodemend_pod_cidr:
        type: raw
        description: The pods' address ranges, in place of those that are found on the node.
      nodemend_service_cidr:
        type: raw
        description: The Services' address ranges, likewise.
      nodemend_cluster_dns:
        type: raw
        description: The addresses of the cluster's DNS Service.
      nodemend_pod_host_ports:
        type: raw
        description: More host ports or ranges that pods may reach, such as C(9100/tcp) or C(8000-8099/udp).
      nodemend_pod_network_skip:
        type: raw
        description: The names of fixes to report but not make, such as C(firewalld).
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
