---
# The role's variables and their defaults. An empty value means unset.
# They are comments because a value here would hide the defaults of a role that calls this one.

# A CA or chain, as PEM text or the path of a file on the controller.
# nodemend_ca: ""

# https:// URLs to prove against.
# nodemend_ca_endpoints: ""

# The systemd unit that needs the CA, and is restarted.
# nodemend_ca_service: ""

# Who trusts the CA: the host, or only that service.
# nodemend_ca_scope: host

# A name under which a later run replaces or removes the CA.
# nodemend_ca_name: ""

# The CA's SHA-256 fingerprint. With no nodemend_ca, it is the consent to fetch that CA.
# nodemend_ca_fingerprint: ""

# present, or absent to take the settings away.
# nodemend_state: present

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

# true drains a node whose change would stop its pods.
# nodemend_drain: false
