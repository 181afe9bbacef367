---
ancestor: null
releases:
  0.1.0:
    changes:
      major_changes:
        - Every change is one journalled transaction, which is proven or put back, and can be undone by
          its id.
        - The playbooks that change nodes plan on all of them first, then change a canary for each runtime,
          then growing batches.
        - The supported runtimes are containerd, Docker, CRI-O, MicroK8s, k3s and RKE2.
        - Reports come as text, JSON and HTML.
        - For AWX there are job templates with surveys, an approval workflow, and an execution environment.
      release_summary: The first release. It needs ansible-core 2.16 or later and tomlkit on the controller,
        and Python 3.6 or later on nodes.
    modules:
      - description: Trust a CA on the whole host, or in one systemd service.
        name: ca_trust
        namespace: ''
      - description: Set or remove keys of containerd's config.toml.
        name: containerd_config
        namespace: ''
      - description: Set how containerd reaches one registry.
        name: containerd_registry
        namespace: ''
      - description: Find why a node cannot pull images or start pods, and how to mend it.
        name: diagnose
        namespace: ''
      - description: Merge or remove keys and list items of Docker's daemon.json.
        name: docker_daemon
        namespace: ''
      - description: Set or remove kubelet flags, wherever their effective values come from.
        name: kubelet_args
        namespace: ''
      - description: Set or remove flags and variables in MicroK8s's args files.
        name: microk8s_args
        namespace: ''
      - description: Describe a node's runtimes, kubelet and registry settings.
        name: node_info
        namespace: ''
      - description: Set the pause image that pods start from, and give the node a login for it.
        name: pause_image
        namespace: ''
      - description: Mend the host settings that keep pods from the API server and from each other.
        name: pod_network
        namespace: ''
      - description: Set how a node reaches image registries, on whichever runtime it has.
        name: registries
        namespace: ''
      - description: Undo a change, or list the recent ones.
        name: rollback
        namespace: ''
    objects:
      playbook:
        - description: Bring nodes to the inventory's wanted state.
          name: apply
          namespace: null
        - description: Find why nodes cannot pull images or start pods.
          name: diagnose
          namespace: null
        - description: Trust a CA on the host or in one service.
          name: fix_ca_trust
          namespace: null
        - description: Let nodes pull from a plain HTTP or private registry.
          name: fix_insecure_registry
          namespace: null
        - description: Set the pause image and its login.
          name: fix_pause_image
          namespace: null
        - description: Mend the host settings that block pod traffic.
          name: fix_pod_network
          namespace: null
        - description: Move containerd's legacy registry tables to hosts.toml files.
          name: migrate_containerd
          namespace: null
        - description: Undo a change, or list the recent ones.
          name: rollback
          namespace: null
      role:
        - description: Make a host, or one service on it, trust a CA.
          name: ca_trust
          namespace: null
        - description: Say why a node cannot pull images or start pods, and how to mend it.
          name: diagnose
          namespace: null
        - description: Bring a node to all of the inventory's wanted state.
          name: node
          namespace: null
        - description: Point a node at a sandbox image that it can pull.
          name: pause_image
          namespace: null
        - description: Mend the host settings that pod traffic needs.
          name: pod_network
          namespace: null
        - description: Set up registries on whichever runtime a node has, and prove it with a pull.
          name: registries
          namespace: null
    plugins:
      filter:
        - description: Find the faults in pasted Kubernetes and container runtime errors.
          name: explain_error
          namespace: null
    release_date: '2026-12-25'
