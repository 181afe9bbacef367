---
# Ansible validates an entry point that is named like a task file, and its errors quote values, passwords included.
# No file has this name, so this is documentation only. The role checks its variables itself.
argument_specs:
  default:
    short_description: Say why a node cannot pull images or start pods, and how to mend it
    description: >-
      Reports what is wrong on each node, and where it has drifted from the inventory's wanted state. It changes nothing
      and pulls no image unless C(nodemend_pull) says so.
    author: The nodemend maintainers
    options:
      nodemend_image:
        type: list
        elements: str
        description: Images whose pulls are traced.
      nodemend_registry:
        type: list
        elements: str
        description: Registries to test, each as C(host[:port]).
      nodemend_error_file:
        type: str
        description: A file on the controller with the error text to explain, of up to 10 MiB.
      nodemend_error:
        type: raw
        description: Error text to explain, as pasted from an event or a log.
      nodemend_pull:
        type: bool
        default: false
        description: C(true) has the runtime really pull the named images, and remove those that were not there.
      nodemend_upgrade_to:
        type: raw
        description: The versions to judge an upgrade to, as in C(containerd=2.1,kubelet=1.35), or as a mapping.
      nodemend_fail_on:
        type: str
        choices: [never, note, warning, error]
        default: never
        description: The lowest severity that fails the run.
      nodemend_runtime:
        type: str
        choices: [auto, all, containerd, crio, docker, k3s, microk8s, rke2]
        default: auto
        description: C(auto) follows the kubelet. C(all) takes every runtime that serves pulls.
      nodemend_prove:
        type: bool
        default: true
        description: C(false) leaves out the trial of a pod.
      nodemend_timeout:
        type: int
        default: 120
        description: Seconds to wait for a daemon to answer.
      nodemend_registries:
        type: list
        elements: dict
        description: A list of entries, as in the module C(registries).
      nodemend_exclusive:
        type: bool
        default: false
        description: C(true) makes drift of the registries that C(nodemend_registries) does not list.
      nodemend_pause_image:
        type: str
        description: The sandbox image. A part that is left out, such as the tag, stays as the node has it.
      nodemend_trusted_cas:
        type: list
        elements: dict
        description: >-
          A list of entries with C(ca), C(fingerprint), C(name), C(endpoints), C(service), C(scope) and C(state), as in
          the module C(ca_trust).
      nodemend_containerd_config:
        type: dict
        description: Keys of C(config.toml) and their values. C(null) removes a key.
      nodemend_docker_daemon:
        type: dict
        description: Keys of C(daemon.json) and their values. C(null) removes a key.
      nodemend_kubelet_flags:
        type: dict
        description: The kubelet's flags and their values. C(null) removes a flag.
      nodemend_kubelet_config:
        type: dict
        description: Keys of the kubelet's config file and their values. C(null) removes a key.
      nodemend_cgroup_driver:
        type: str
        choices: [systemd, cgroupfs]
        description: The cgroup driver of the runtime and the kubelet together.
      nodemend_repairs:
        type: dict
        description: For each unit that does not start, the files and flags to repair.
      nodemend_microk8s_flags:
        type: dict
        description: For each MicroK8s args file, its flags or variables and their values.
      nodemend_runtime_proxy:
        type: dict
        description: The runtime's proxy, with the options of the module C(runtime_proxy).
      nodemend_pod_network:
        type: raw
        description: C(true), or a mapping with the options of the module C(pod_network).
      nodemend_preload:
        type: list
        elements: raw
        description: Images that the node is to have, as in the module C(preload_images).
      nodemend_pod_cidr:
        type: list
        elements: str
        description: The pods' address ranges, in place of those that are found on the node.
      nodemend_service_cidr:
        type: list
        elements: str
        description: The Services' address ranges, likewise.
      nodemend_cluster_dns:
        type: list
        elements: str
        description: The addresses of the cluster's DNS Service.
      nodemend_pod_host_ports:
        type: list
        elements: str
        description: More host ports or ranges that pods may reach, such as C(9100/tcp) or C(8000-8099/udp).
      nodemend_pod_network_skip:
        type: list
        elements: str
        choices:
          [firewalld, ufw, forward-chain, ip-forward, br-netfilter, proxy-mode, network-manager,
           cluster-dns, resolv-conf]
        description: The fixes to report but not make.
      nodemend_max_failures:
        type: int
        default: 0
        description: How many nodes may fail or be refused before the rest are left alone.
      nodemend_report_dir:
        type: str
        description: A folder on the controller for C(report.json) and C(report.html).
      nodemend_ignore:
        type: list
        elements: str
        description: Codes of the notes and warnings that you accept. They are counted, and not shown.
      nodemend_kubeconfig:
        type: str
        description: A kubeconfig on the controller, for the cluster that the hosts are Nodes of.
      nodemend_context:
        type: str
        description: The kubeconfig's context. Unset, it is the current one.
      nodemend_cluster:
        type: bool
        description: C(true) takes the cluster from AWX's credential or from C(KUBECONFIG). C(false) leaves it out.
      nodemend_namespace:
        type: str
        description: Read only this namespace's stuck pods.
      nodemend_workload:
        type: str
        description: Read only this workload's stuck pods, as in C(deployment/web).
      nodemend_pull_secret:
        type: str
        description: C(NAMESPACE/NAME) of a secret in the cluster to prove with. It is stored nowhere.
