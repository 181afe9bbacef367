---
requires_ansible: ">=2.16.0"
action_groups:
  # Each takes activate, allow_disruption, change and timeout.
  changes:
    - ca_trust
    - containerd_config
    - containerd_registry
    - docker_daemon
    - kubelet_args
    - microk8s_args
    - pause_image
    - pod_network
    - registries
