---
# The role's variables and their defaults. An empty value means unset.
# They are comments because a value here would hide the defaults of a role that calls this one.

# The proxy's URL, for HTTP and HTTPS. A login of ******** keeps the one that the node has for that proxy.
# nodemend_proxy: ""

# Hosts, domains and ranges to keep from the proxy, besides the cluster's own and those that are there.
# nodemend_no_proxy: []

# With absent, the named proxy or entries are taken away, or any proxy if none is named.
# nodemend_state: present

# Registries that the runtime must reach afterwards.
# nodemend_registry: []

# An image that the runtime must pull afterwards.
# nodemend_image: ""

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
