---
# Not `main`: Ansible would check that before every run, and its errors quote values, passwords included.
# The role checks its variables itself. Any of them may be text, and empty text means unset.
argument_specs:
  main.yml:
    short_description: Say why a node cannot pull images or start pods, and how to mend it
    description: >-
      Reports what is wrong on each node, and where it has drifted from the inventory's wanted state. It changes nothing
      and pulls no image unless C(nodemend_pull) says so.
    author: The nodemend maintainers
    options:
      nodemend_image:
        type: raw
        description: An image to prove with. Its registry is the default for C(nodemend_registry).
      nodemend_registry:
        type: raw
        description: >-
          C(host[:port]), or several split by commas, spaces or lines. Case, a scheme and a trailing slash are forgiven.
      nodemend_error_file:
        type: str
        description: A file on the controller with the error text to explain, of up to 10 MiB.
      nodemend_error:
        type: raw
        description: Error text to explain, as pasted from an event or a log.
      nodemend_pull:
        type: raw
        description: C(true) has the runtime really pull the named images, and remove those that were not there.
      nodemend_fail_on:
        type: str
        description: >-
          The lowest severity that fails the run: C(note), C(warning), C(error), or C(never) (the default).
      nodemend_runtime:
        type: str
        description: >-
          C(auto) (the default) follows the kubelet. Otherwise C(all), C(containerd), C(crio), C(docker), C(k3s),
          C(microk8s) or C(rke2).
      nodemend_prove:
        type: raw
        description: C(false) leaves out the trial of a pod.
      nodemend_timeout:
        type: raw
        description: Seconds to wait for a daemon to answer. The default is 120.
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
      nodemend_max_failures:
        type: raw
        description: How many nodes may fail or be refused before the rest are left alone. The default is 0.
      nodemend_report_dir:
        type: str
        description: A folder on the controller for C(report.json) and C(report.html).
      nodemend_ignore:
        type: raw
        description: Codes of the notes and warnings that you accept. They are counted, and not shown.
