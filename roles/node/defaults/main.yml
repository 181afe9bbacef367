---
# The role's variables and their defaults. An empty value means unset.
# They are comments because a value here would hide the defaults of a role that calls this one.

# A list of entries, as in the module `registries`.
# nodemend_registries: []

# true takes away the registries that this list does not name.
# nodemend_exclusive: false

# The sandbox image. A part that is left out, such as the tag, stays as the node has it.
# nodemend_pause_image: ""

# A list of entries, with the options of the module `ca_trust`.
# nodemend_trusted_cas: []

# Keys of config.toml and their values. null removes a key.
# nodemend_containerd_config: {}

# Keys of daemon.json and their values. null removes a key.
# nodemend_docker_daemon: {}

# The kubelet's flags and their values. null removes a flag.
# nodemend_kubelet_flags: {}

# Keys of the kubelet's config file and their values. null removes a key.
# nodemend_kubelet_config: {}

# systemd or cgroupfs, for the runtime and the kubelet together.
# nodemend_cgroup_driver: systemd

# For each unit that does not start, the files and flags to repair.
# nodemend_repairs: {}

# For each MicroK8s args file, its flags or variables and their values.
# nodemend_microk8s_flags: {}

# The runtime's proxy, as a mapping with any of http, https and no_proxy.
# nodemend_runtime_proxy: {}

# true, or a mapping with any of pod_cidr, service_cidr, cluster_dns and skip.
# nodemend_pod_network: ""

# Images that the node is to have: names, or mappings with name or archive, and pin.
# nodemend_preload: []

# The pods' address ranges, in place of those that are found on the node.
# nodemend_pod_cidr: ""

# The Services' address ranges, likewise.
# nodemend_service_cidr: ""

# The addresses of the cluster's DNS Service.
# nodemend_cluster_dns: ""

# More host ports or ranges that pods may reach, such as 9100/tcp or 8000-8099/udp.
# nodemend_pod_host_ports: ""

# The names of fixes to report but not make, such as firewalld.
# nodemend_pod_network_skip: ""

# auto follows the kubelet. Otherwise all, containerd, crio, docker, k3s, microk8s or rke2.
# nodemend_runtime: auto

# false skips probes and pulls, for a server that is not up yet. Health checks remain.
# nodemend_prove: true

# false only writes files, for baking node images.
# nodemend_activate: true

# true goes ahead even if a restart would stop containers or wake unrelated settings.
# nodemend_allow_disruption: false

# The id under which rollback finds the change. Unset, one is generated.
# nodemend_change: ""

# Seconds to wait for a daemon to become healthy, or for another run to leave the node.
# nodemend_timeout: 120

# How many nodes may fail or be refused before the rest are left alone.
# nodemend_max_failures: 0

# A folder on the controller for report.json and report.html.
# nodemend_report_dir: ""

# Codes of the notes and warnings that you accept. They are counted, and not shown.
# nodemend_ignore: []

# A kubeconfig on the controller, for the cluster that the hosts are Nodes of.
# nodemend_kubeconfig: ""

# The kubeconfig's context. Unset, it is the current one.
# nodemend_context: ""

# true takes the cluster from AWX's credential or from KUBECONFIG. false leaves it out.
# nodemend_cluster: false

# NAMESPACE/NAME of a secret in the cluster to prove with. It is stored nowhere.
# nodemend_pull_secret: ""

# true drains a node whose change would stop its pods.
# nodemend_drain: false
