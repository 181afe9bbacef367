---
# The role's variables and their defaults. An empty value means unset.
# They are comments because a value here would hide the defaults of a role that calls this one.

# A list of entries, as in the module `registries`.
# nodemend_registries: []

# host[:port], or several split by commas, spaces or lines.
# nodemend_registry: ""

# An image to prove with. Its registry is the default for nodemend_registry.
# nodemend_image: ""

# present, or absent to take the settings away.
# nodemend_state: present

# https, http, unverified or detect. Unset, it stays as the node has it.
# nodemend_transport: ""

# A CA or chain, as PEM text or the path of a file on the controller.
# nodemend_ca: ""

# The SHA-256 fingerprint of a certificate to fetch from the registry, and to trust for it alone.
# nodemend_ca_fingerprint: ""

# Where a new login is kept: with the runtime, or with the kubelet.
# nodemend_login_store: runtime

# The registry's user name. A login that is stored on a node serves every pod there.
# nodemend_username: ""

# Its password or token. Given alone, it is for the user that the node has.
# nodemend_password: ""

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
