"""Faults in a daemon's configuration or in the pod network, known by their wording."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._core.catalogue import Code
from .._core.findings import Severity
from .._core.fixes import Fix, RunPlaybook
from .fault import Fault


@dataclass(frozen=True)
class _Rule:
    code: Code
    pattern: str
    message: str
    fix: Fix = RunPlaybook("diagnose")
    severity: Severity = "error"


_MEND_NETWORK = RunPlaybook("fix_pod_network")
_NO_PATH = (
    r"(?:connect: |getsockopt: |read: )?(?:no route to host|i/o timeout|network is unreachable)"
)
_RULES = (
    _Rule(
        Code.CRI_NOT_LOADED,
        r"failed to load plugin.{0,200}io\.containerd\.(?:grpc\.v1\.cri|cri\.v1)|invalid plugin config: "
        r"|invalid cri image config|`mirrors` cannot be set when",
        "containerd runs, but its CRI plugin failed to load, so the kubelet cannot use it.",
    ),
    _Rule(
        Code.CRI_NOT_LOADED,
        r"unknown service (?:runtime\.v1\w{0,10}\.(?:Runtime|Image)Service|api\.v1\.CRIPluginService)"
        r"|CRI v1 (?:runtime|image) API is not implemented",
        "The runtime does not serve the CRI that was asked for: its plugin is disabled, failed, or of another version.",
    ),
    _Rule(
        Code.CONTAINERD_CONFIG,
        r"failed to (?:decode|parse|load) hosts\.toml|invalid `host` tree",
        "containerd cannot read a hosts.toml, so that registry's settings are not in force.",
    ),
    _Rule(
        Code.CONTAINERD_CONFIG,
        r"failed to (?:load|unmarshal) TOML|duplicated tables|invalid (?:disabled |required )?plugin (?:key )?URI"
        r"|toml: (?:table|key) \S{1,200} (?:already exists|is already defined)|containerd: (?:Near line|toml: )"
        r"|containerd config version `?\d+`? (?:is not supported|exceeds)|expected containerd config version",
        "containerd cannot load its configuration.",
    ),
    _Rule(
        Code.CONTAINERD_CONFIG,
        r"no runtime for \S{1,100} is configured|no corresponding runtime configured in",
        "containerd has no such runtime handler. It was never configured, or an imported file replaced its table.",
    ),
    _Rule(
        Code.CONTAINERD_CONFIG,
        r"snap\.microk8s\.daemon-containerd(?:\.service)?(?: is not running|: Failed with result)",
        "MicroK8s's containerd is not running, often because of a mistake in containerd-template.toml.",
    ),
    _Rule(
        Code.IGNORED_CONFIG,
        r"Ignoring unknown key in TOML",
        "containerd ignores a key in its configuration.",
        severity="warning",
    ),
    _Rule(
        Code.DOCKER_CONFIG,
        r"specified both as a flag and in the configuration file",
        "Docker will not start while a setting is both a flag of its service and a key in daemon.json.",
    ),
    _Rule(
        Code.DOCKER_CONFIG,
        r"unable to configure the Docker daemon with file|directives don't match any configuration option"
        r"|Error reloading configuration: |insecure registry \S{1,300} (?:is not valid|should not contain)"
        r"|invalid mirror: ",
        "Docker cannot load its daemon.json.",
    ),
    _Rule(
        Code.KUBELET_FLAG,
        r"failed to parse kubelet flag|kubelet\b.{0,200}(?:unknown (?:shorthand )?flag: |unknown command\b(?!.{9}kube))"
        r"|unknown flag: --(?:network-plugin|container-runtime|pod-infra-container-image|cni-(?:bin|conf|cache)-dir"
        r"|docker-endpoint|image-pull-progress-deadline|allow-privileged|dynamic-config-dir)\b"
        r"|failed to validate kubelet flags",
        "The kubelet exits on a flag or an argument that this version does not accept.",
    ),
    _Rule(
        Code.CRI_NOT_LOADED,
        r"dial unix:? \S{0,200}(?:containerd|dockershim|crio|cri-dockerd)\.sock: "
        r"connect: (?:no such file|connection refused)",
        "Nothing listens on that socket: the runtime is down, or the client is set to another runtime's socket.",
    ),
    _Rule(
        Code.CGROUP_DRIVER,
        r"is different from docker cgroup driver|expected cgroupsPath to be of format"
        r"|cgroup-parent for systemd cgroup should be a valid slice",
        "The kubelet and the runtime use different cgroup drivers.",
    ),
    _Rule(
        Code.SERVICE_FAILED,
        r"[Rr]unning with swap on is not supported",
        "The kubelet exits because the node has swap.",
        "Run `swapoff -a` and take swap out of /etc/fstab, or set the kubelet's failSwapOn to false.",
    ),
    _Rule(
        Code.PAUSE_IMAGE,
        r"of the container runtime is inconsistent with that used by kubeadm",
        "The runtime has another pause image than kubeadm pulls. That matters if the node cannot pull the runtime's.",
        severity="warning",
    ),
    _Rule(
        Code.POD_SPEC,
        r"is not present with pull policy of Never",
        "The pod forbids a pull, and the kubelet's runtime does not have the image under that name.",
        "Import it on each node (`ctr -n k8s.io images import`), or push it. Docker's own images are not shared.",
    ),
    _Rule(
        Code.POD_SPEC,
        r"couldn't parse image (?:reference|name)|Error: InvalidImageName",
        "The pod's image is not a valid reference.",
        "Write it with no http:// or https://, no spaces, and no capitals in the repository.",
    ),
    _Rule(
        Code.POD_SPEC,
        r"Unable to retrieve (?:some image )?pull secret",
        "One of the pod's imagePullSecrets does not exist, so the pull goes without it.",
        "Create that Secret in the pod's own namespace, or correct its name.",
        severity="warning",
    ),
    _Rule(
        Code.CLUSTER_DNS,
        r"does not have ClusterDNS IP configured|MissingClusterDNS",
        "The kubelet has no cluster DNS address, so pods cannot resolve service names.",
        severity="warning",
    ),
    _Rule(
        Code.POD_NETWORK,
        # The API server's service has the first address of its range.
        rf"dial tcp (?:[\d.]{{5,12}}\.1|\[[0-9a-f:]{{1,40}}:1\]):443: (?:{_NO_PATH}|connect: connection refused)"
        rf"|:443/(?:api|version).{{0,400}}dial tcp \S{{1,50}}:443: {_NO_PATH}"
        r"|Still waiting on: \"kubernetes\"|starting server with unsynced Kubernetes API",
        "Pods cannot reach the API server's service address.",
        _MEND_NETWORK,
    ),
    _Rule(
        Code.POD_NETWORK,
        rf"(?:plugin/errors: |lookup \S{{1,200}}\.svc\b).{{0,300}}:53: {_NO_PATH}",
        "DNS queries from pods get no answer.",
    ),
    _Rule(
        Code.POD_NETWORK,
        r"(?:bridge-nf-call-ip6?tables|ip_forward)\W{1,3}(?:does not exist|[Nn]o such file|contents are not set to 1)"
        r"|Missing br-netfilter module|Failed to check br_netfilter|IPv4 forwarding is disabled",
        "A kernel setting that pod traffic needs is off.",
        _MEND_NETWORK,
    ),
    _Rule(
        Code.POD_NETWORK,
        r"cni plugin not initialized|cni config uninitialized|[Nn]o CNI configuration file in"
        r"|failed to set ?up (?:network for sandbox|pod \S{1,300} network)|failed to create pod network sandbox",
        "The network plugin is not ready, or failed to connect a pod.",
        "Check that the cluster's network plugin is installed, and read the log of its pod on this node.",
    ),
    _Rule(
        Code.WRONG_PLATFORM,
        r"(?:exec /\S{1,200}|exec user process caused):? \"?exec format error",
        "The container's program cannot run here, usually because it was built for another platform.",
        "Publish the image for this platform, or keep the pod off these nodes with a nodeSelector.",
    ),
)
_COMPILED = [(re.compile(rule.pattern), rule) for rule in _RULES]
_NOT_READY = re.compile(r"Readiness probe failed: HTTP probe failed with statuscode: 503")
_COREDNS = re.compile(r"coredns|kube-dns", re.IGNORECASE)
_NAMES_A_POD = re.compile(r'\bpod/|\bpod="|\bName: |"kind": ?"Pod"')


def daemon_fault(text: str) -> Fault | None:
    for pattern, rule in _COMPILED:
        if pattern.search(text):
            return Fault(rule.code, rule.severity, rule.message, rule.fix, text, pattern.search)
    return None


class Readiness:
    """Any pod can answer its readiness probe with 503. It points at the network only if that pod is CoreDNS."""

    def __init__(self, whole_text: str) -> None:
        self._may_be_coredns = bool(_COREDNS.search(whole_text)) or not _NAMES_A_POD.search(
            whole_text
        )

    def fault(self, text: str) -> Fault | None:
        if not _NOT_READY.search(text):
            return None
        if not (_COREDNS.search(text) if _NAMES_A_POD.search(text) else self._may_be_coredns):
            return None
        message = "A pod is not ready. If it is CoreDNS, it probably cannot reach the API server."
        return Fault(
            Code.POD_NETWORK, "warning", message, RunPlaybook("diagnose"), text, _NOT_READY.search
        )
