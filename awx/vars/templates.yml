---
# `survey` names questions of surveys.yml, in the order in which they are asked. AWX drops any other variable.
# A job's advice takes the templates' names from here.
awx_job_templates:
  - name: "nodemend: Diagnose"
    description: Find out why nodes cannot pull images or start pods. It changes nothing.
    playbook: playbooks/diagnose.yml
    survey:
      [error, error_file, image, registry, pull, upgrade_to, fail_on,
       pod_cidr, service_cidr, cluster_dns, pod_host_ports, pod_network_skip,
       cluster, namespace, workload, pull_secret,
       runtime, prove, timeout, hosts, ignore, report_dir]

  - name: "nodemend: Fix an insecure registry"
    description: Let nodes pull from a registry that has plain HTTP, a private CA or a login.
    playbook: playbooks/fix_insecure_registry.yml
    survey:
      [registry, image, transport, ca, ca_fingerprint, username, password, login_store, state,
       allow_disruption, cluster, drain, pull_secret,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Fix the pause image"
    description: Point nodes at a sandbox image that they can pull.
    playbook: playbooks/fix_pause_image.yml
    survey:
      [pause_image, transport, ca, ca_fingerprint, username, password, store_login, login_store,
       allow_disruption, cluster, drain,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Trust a CA"
    description: Make nodes, or one service on them, trust a private CA.
    playbook: playbooks/fix_ca_trust.yml
    survey:
      [ca, ca_endpoints, ca_fingerprint, ca_service, ca_scope, ca_name, state,
       allow_disruption, cluster, drain,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Fix the pod network"
    description: Mend the host settings that pod traffic needs.
    playbook: playbooks/fix_pod_network.yml
    survey:
      [pod_cidr, service_cidr, cluster_dns, pod_host_ports, pod_network_skip,
       allow_disruption, cluster, drain,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Fix the proxy"
    description: Set, extend or remove the proxy through which nodes pull.
    playbook: playbooks/fix_proxy.yml
    survey:
      [proxy, no_proxy, state, registry, image,
       allow_disruption, cluster, drain, pull_secret,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Preload images"
    description: Put images into the store that the kubelet uses, or take them out.
    playbook: playbooks/preload_images.yml
    survey:
      [preload, state,
       allow_disruption, cluster, drain,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Migrate containerd"
    description: Move containerd's legacy registry tables to hosts.toml.
    playbook: playbooks/migrate_containerd.yml
    survey:
      [image,
       allow_disruption, cluster, drain, pull_secret,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Apply the inventory"
    description: Bring nodes to the wanted state in the inventory's variables.
    playbook: playbooks/apply.yml
    survey:
      [pod_cidr, service_cidr, cluster_dns, pod_host_ports, pod_network_skip,
       allow_disruption, cluster, drain, pull_secret,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  # Its answers can make a node run anything. As a template of its own, it can be kept to fewer people.
  - name: "nodemend: Apply other settings"
    description: Apply the inventory's wanted state, with each answer in the place of that variable.
    playbook: playbooks/apply.yml
    survey:
      [registries, exclusive, wanted_pause_image, trusted_cas, containerd_config, docker_daemon,
       kubelet_flags, microk8s_flags,
       repairs,
       kubelet_config, cgroup_driver, runtime_proxy, preload,
       pod_network, pod_cidr, service_cidr, cluster_dns, pod_host_ports, pod_network_skip,
       allow_disruption, cluster, drain, pull_secret,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Mend"
    description: Apply the remedies of a diagnosis, each on the node where it was found.
    playbook: playbooks/mend.yml
    survey:
      [diagnosis, registry, image, ca, ca_fingerprint, username, password, login_store, fail_on,
       pod_cidr, service_cidr, cluster_dns, pod_host_ports, pod_network_skip,
       allow_disruption, cluster, drain, namespace, workload, pull_secret,
       runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]

  - name: "nodemend: Export"
    description: Write what is in force on the nodes as inventory. It changes no node.
    playbook: playbooks/export.yml
    survey: [export_dir, runtime, prove, timeout, cluster, hosts, ignore, report_dir]

  - name: "nodemend: Roll back"
    description: Undo one change, or list the recent ones.
    playbook: playbooks/rollback.yml
    survey: [change_to_undo, allow_disruption, cluster, drain, timeout, hosts, serial, max_failures, ignore, report_dir]

awx_workflow:
  name: "nodemend: Diagnose, approve, mend"
  description: Diagnose the nodes, wait for someone to read the findings and approve, then apply their remedies.
  # Both jobs get every answer, and the second also gets the summary of the first.
  survey:
    [error, image, registry, ca, ca_fingerprint, username, password, login_store,
     allow_disruption, cluster, drain, namespace, workload, pull_secret,
     runtime, prove, activate, timeout, hosts, serial, max_failures, change, ignore, report_dir]
  steps:
    - identifier: diagnose
      unified_job_template: "nodemend: Diagnose"
      # The findings matter most when the job fails, as it does if one node is unreachable.
      always_nodes: [approve]
    - identifier: approve
      approval_node:
        name: Apply the remedies?
        description: Read the summary at the end of the Diagnose job first.
        timeout: 86400
      success_nodes: [mend]
    - identifier: mend
      unified_job_template: "nodemend: Mend"
