---
# Every survey question, once. An answer becomes an extra variable, which beats the inventory even when it is empty,
# so no question has a default. Surveys have no boolean type. A job's advice takes the questions' names from here.
awx_questions:
  registry:
    variable: nodemend_registry
    question_name: Registry
    question_description: host[:port]. Put several on separate lines. Blank takes the image's registry.
    type: textarea
    max: 1048576
    required: false
  image:
    variable: nodemend_image
    question_name: Image
    question_description: An image to test with, such as registry.test:5000/app:1.
    type: text
    max: 4096
    required: false
  transport:
    variable: nodemend_transport
    question_name: Transport
    question_description: How to speak to the registry. detect asks it, and never turns verification off.
    type: multiplechoice
    choices: [detect, https, http, unverified]
    required: false
  ca:
    variable: nodemend_ca
    question_name: CA certificate
    question_description: PEM text, or the path of a file in the project.
    type: textarea
    max: 1048576
    required: false
  username:
    variable: nodemend_username
    question_name: Registry user name
    question_description: Or choose a credential. A login that is stored on a node serves every pod there.
    type: text
    max: 4096
    required: false
  password:
    variable: nodemend_password
    question_name: Registry password
    question_description: Or a token.
    type: password
    max: 4096
    required: false
  login_store:
    variable: nodemend_login_store
    question_name: Who keeps the login
    question_description: kubelet takes no restart, and leaves containerd's image verifiers on. Blank means runtime.
    type: multiplechoice
    choices: [runtime, kubelet]
    required: false
  state:
    variable: nodemend_state
    question_name: State
    question_description: absent takes the settings away. Blank means present.
    type: multiplechoice
    choices: [present, absent]
    required: false

  proxy:
    variable: nodemend_proxy
    question_name: Proxy
    question_description: Such as http://proxy.test:3128. It is hidden as you type, since it may hold a login.
    type: password
    max: 4096
    required: false
  no_proxy:
    variable: nodemend_no_proxy
    question_name: Kept from the proxy
    question_description: Hosts, domains and ranges to add to NO_PROXY. The cluster's own are added anyway.
    type: textarea
    max: 1048576
    required: false

  pause_image:
    variable: nodemend_pause_image
    question_name: Pause image
    question_description: Such as harbor.test/k8s/pause:3.10.
    type: text
    max: 4096
    required: true
  store_login:
    variable: nodemend_store_login
    question_name: Store the login on the nodes
    question_description: false uses it for this one pull.
    type: multiplechoice
    choices: ["true", "false"]
    required: false

  ca_endpoints:
    variable: nodemend_ca_endpoints
    question_name: URLs to prove against
    question_description: Servers that this CA has signed, on separate lines.
    type: textarea
    max: 1048576
    required: false
  ca_fingerprint:
    variable: nodemend_ca_fingerprint
    question_name: CA fingerprint
    question_description: With no certificate given, fetch the one with this SHA-256 fingerprint, and trust it.
    type: text
    max: 4096
    required: false
  ca_service:
    variable: nodemend_ca_service
    question_name: Service to restart
    question_description: The systemd unit that needs the CA.
    type: text
    max: 4096
    required: false
  ca_scope:
    variable: nodemend_ca_scope
    question_name: Who trusts it
    question_description: The whole host, or that service alone. Blank means host.
    type: multiplechoice
    choices: [host, service]
    required: false
  ca_name:
    variable: nodemend_ca_name
    question_name: Name of the CA
    question_description: A later run with the same name replaces or removes it.
    type: text
    max: 4096
    required: false

  pod_cidr:
    variable: nodemend_pod_cidr
    question_name: Pod address range
    question_description: Blank finds it on each node.
    type: text
    max: 4096
    required: false
  service_cidr:
    variable: nodemend_service_cidr
    question_name: Service address range
    question_description: Blank finds it on each node.
    type: text
    max: 4096
    required: false
  cluster_dns:
    variable: nodemend_cluster_dns
    question_name: Cluster DNS address
    question_description: Blank takes the kubelet's.
    type: text
    max: 4096
    required: false
  pod_host_ports:
    variable: nodemend_pod_host_ports
    question_name: More host ports for pods
    question_description: Ports or ranges that pods may reach on their node, such as 9100/tcp, split by commas.
    type: text
    max: 4096
    required: false
  pod_network_skip:
    variable: nodemend_pod_network_skip
    question_name: Fixes to report but not make
    question_description: Their names, split by commas.
    type: text
    max: 4096
    required: false

  error:
    variable: nodemend_error
    question_name: Error text
    question_description: Paste what kubectl describe pod, or a log, says.
    type: textarea
    max: 1048576
    required: false
  error_file:
    variable: nodemend_error_file
    question_name: File with error text
    question_description: The path of a file in the project, for a text that is too long to paste.
    type: text
    max: 4096
    required: false
  pull:
    variable: nodemend_pull
    question_name: Really pull the images
    question_description: true has each node pull them, and remove those that it did not have. Blank means false.
    type: multiplechoice
    choices: ["false", "true"]
    required: false
  upgrade_to:
    variable: nodemend_upgrade_to
    question_name: Versions to upgrade to
    question_description: As in containerd=2.1,kubelet=1.35. Each node gets a verdict on that upgrade.
    type: text
    max: 200
    required: false
  diagnosis:
    variable: nodemend_diagnosis
    question_name: Diagnosis
    question_description: The text of a report.json, or its path. The workflow needs no answer here.
    type: textarea
    max: 1048576
    required: false
  fail_on:
    variable: nodemend_fail_on
    question_name: Fail the job on
    question_description: The lowest severity that fails it. Blank means never.
    type: multiplechoice
    choices: [never, error, warning, note]
    required: false

  # Wanted state usually comes from the inventory, so these bear their variables' names, and advice keeps those.
  registries:
    variable: nodemend_registries
    question_name: Registries (nodemend_registries)
    question_description: A list, as YAML or JSON. AWX shows this answer, so give logins as credentials.
    type: textarea
    max: 1048576
    required: false
  exclusive:
    variable: nodemend_exclusive
    question_name: Take away other registries
    question_description: true removes the settings of every registry that the list does not name.
    type: multiplechoice
    choices: ["true", "false"]
    required: false
  wanted_pause_image:
    variable: nodemend_pause_image
    question_name: Pause image (nodemend_pause_image)
    question_description: Such as harbor.test/k8s/pause:3.10.
    type: text
    max: 4096
    required: false
  trusted_cas:
    variable: nodemend_trusted_cas
    question_name: Trusted CAs (nodemend_trusted_cas)
    question_description: A list, as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  containerd_config:
    variable: nodemend_containerd_config
    question_name: Keys of config.toml (nodemend_containerd_config)
    question_description: A mapping, as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  docker_daemon:
    variable: nodemend_docker_daemon
    question_name: Keys of daemon.json (nodemend_docker_daemon)
    question_description: A mapping, as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  kubelet_flags:
    variable: nodemend_kubelet_flags
    question_name: Kubelet flags (nodemend_kubelet_flags)
    question_description: A mapping, as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  kubelet_config:
    variable: nodemend_kubelet_config
    question_name: Keys of the kubelet's config file (nodemend_kubelet_config)
    question_description: A mapping, as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  cgroup_driver:
    variable: nodemend_cgroup_driver
    question_name: Cgroup driver (nodemend_cgroup_driver)
    question_description: systemd or cgroupfs, for the runtime and the kubelet together.
    type: text
    max: 16
    required: false
  repairs:
    variable: nodemend_repairs
    question_name: Repairs (nodemend_repairs)
    question_description: What a diagnosis proposed for a daemon that does not start, as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  microk8s_flags:
    variable: nodemend_microk8s_flags
    question_name: MicroK8s flags (nodemend_microk8s_flags)
    question_description: A mapping for each args file, as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  runtime_proxy:
    variable: nodemend_runtime_proxy
    question_name: The runtime's proxy (nodemend_runtime_proxy)
    question_description: http, https and no_proxy, as YAML or JSON. AWX shows this answer, so give no password.
    type: textarea
    max: 1048576
    required: false
  pod_network:
    variable: nodemend_pod_network
    question_name: Pod network (nodemend_pod_network)
    question_description: true, or a mapping as YAML or JSON.
    type: textarea
    max: 1048576
    required: false
  preload:
    variable: nodemend_preload
    question_name: Images (nodemend_preload)
    question_description: Names on separate lines, or a list as YAML or JSON. An archive is a file in the project.
    type: textarea
    max: 1048576
    required: false

  change_to_undo:
    variable: nodemend_change
    question_name: Change to undo
    question_description: The id in that job's summary. Blank lists the recent changes.
    type: text
    max: 4096
    required: false
  change:
    variable: nodemend_change
    question_name: Id for this change
    question_description: Blank generates one. Give one to a sliced job, so that all slices share it.
    type: text
    max: 4096
    required: false
  allow_disruption:
    variable: nodemend_allow_disruption
    question_name: Allow disruption
    question_description: true goes ahead even if a restart would stop containers or wake unrelated settings.
    type: multiplechoice
    choices: ["false", "true"]
    required: false
  cluster:
    variable: nodemend_cluster
    question_name: Use the cluster
    question_description: true needs a credential of the type OpenShift or Kubernetes API Bearer Token.
    type: multiplechoice
    choices: ["false", "true"]
    required: false
  namespace:
    variable: nodemend_namespace
    question_name: Namespace
    question_description: Look only at this namespace's stuck pods. It needs the cluster.
    type: text
    max: 4096
    required: false
  workload:
    variable: nodemend_workload
    question_name: Workload
    question_description: Look only at the stuck pods of one, such as deployment/web. It needs the cluster.
    type: text
    max: 4096
    required: false
  pull_secret:
    variable: nodemend_pull_secret
    question_name: Pull secret
    question_description: NAMESPACE/NAME of a secret to prove with. It needs the cluster, and is stored nowhere.
    type: text
    max: 4096
    required: false
  drain:
    variable: nodemend_drain
    question_name: Drain nodes
    question_description: true drains a node whose change would stop its pods. It needs the cluster.
    type: multiplechoice
    choices: ["false", "true"]
    required: false
  runtime:
    variable: nodemend_runtime
    question_name: Runtime
    question_description: Blank means auto, which follows the kubelet.
    type: multiplechoice
    choices: [auto, all, containerd, crio, docker, k3s, microk8s, rke2]
    required: false
  prove:
    variable: nodemend_prove
    question_name: Prove it
    question_description: false skips probes and pulls, for a server that is not up yet. Blank means true.
    type: multiplechoice
    choices: ["true", "false"]
    required: false
  activate:
    variable: nodemend_activate
    question_name: Reload or restart daemons
    question_description: false only writes the files. Blank means true.
    type: multiplechoice
    choices: ["true", "false"]
    required: false
  timeout:
    variable: nodemend_timeout
    question_name: Seconds to wait
    question_description: For a daemon to answer or become healthy. Blank means 120.
    type: integer
    min: 1
    max: 86400
    required: false
  hosts:
    variable: nodemend_hosts
    question_name: Hosts
    question_description: A host pattern. Blank means all. Limit narrows it further.
    type: textarea
    max: 1048576
    required: false
  export_dir:
    variable: nodemend_export_dir
    question_name: Folder for the export
    question_description: For group_vars, host_vars and certificates. It must be a path that AWX exposes to jobs.
    type: text
    max: 4096
    required: true
  report_dir:
    variable: nodemend_report_dir
    question_name: Folder for reports
    question_description: For report.json and report.html. It must be a path that AWX exposes to jobs.
    type: text
    max: 4096
    required: false
  ignore:
    variable: nodemend_ignore
    question_name: Accepted notes and warnings
    question_description: Their codes, split by commas. An answer takes the place of the inventory's list.
    type: text
    max: 4096
    required: false
  serial:
    variable: nodemend_serial
    question_name: Batch sizes
    question_description: After the canaries. Blank means 5,25,100; the last one repeats.
    type: text
    max: 4096
    required: false
  max_failures:
    variable: nodemend_max_failures
    question_name: Failed nodes to tolerate
    question_description: One more stops the rollout. Blank means 0.
    type: integer
    min: 0
    max: 100000
    required: false
