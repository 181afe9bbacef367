"""Every finding code, with the words that go with it wherever it is raised.

The values are public: playbooks and reports depend on them. docs/reference/findings.md says what
each one means, and a test holds that page to this list.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Code(str, Enum):
    """A code equals its own text, so it can be compared with what a node sends."""

    # Reaching a registry
    HTTP_REGISTRY = "http-registry"
    HTTPS_REGISTRY = "https-registry"
    DNS = "dns"
    UNREACHABLE = "unreachable"
    PROXY = "proxy"
    BLOCKED_REGISTRY = "blocked-registry"

    # Certificates
    UNTRUSTED_CA = "untrusted-ca"
    CERTIFICATE_NAME = "certificate-name"
    CERTIFICATE_DATES = "certificate-dates"
    NODE_CLOCK = "node-clock"
    INCOMPLETE_CHAIN = "incomplete-chain"
    CLIENT_CERTIFICATE = "client-certificate"
    FINGERPRINT_MISMATCH = "fingerprint-mismatch"
    NOT_A_CA = "not-a-ca"
    ALREADY_TRUSTED = "already-trusted"
    TRUST_WORKS = "trust-works"
    RESTART_NEEDED = "restart-needed"
    TRUST_STORE = "trust-store"

    # Pulling an image
    UNAUTHORIZED = "unauthorized"
    IMAGE_NOT_FOUND = "image-not-found"
    WRONG_PLATFORM = "wrong-platform"
    RATE_LIMITED = "rate-limited"
    DISK_FULL = "disk-full"
    IMAGE_FORMAT = "image-format"
    CORRUPT_LAYER = "corrupt-layer"
    PULL_CUT_OFF = "pull-cut-off"
    POD_SPEC = "pod-spec"
    PULL_SECRET = "pull-secret"
    PAUSE_IMAGE = "pause-image"
    MISPLACED_IMAGE = "misplaced-image"
    IMAGE_STORE = "image-store"
    NOT_PINNED = "not-pinned"
    PULL_FAILED = "pull-failed"
    PULL_WORKS = "pull-works"

    # The node's settings
    IGNORED_CONFIG = "ignored-config"
    STALE_DAEMON = "stale-daemon"
    CRI_NOT_LOADED = "cri-not-loaded"
    CONTAINERD_CONFIG = "containerd-config"
    DOCKER_CONFIG = "docker-config"
    CRIO_CONFIG = "crio-config"
    KUBELET_FLAG = "kubelet-flag"
    KUBELET_CONFIG = "kubelet-config"
    CGROUP_DRIVER = "cgroup-driver"
    POD_START = "pod-start"
    SERVICE_FAILED = "service-failed"
    DAMAGED_STATE = "damaged-state"
    SERVICE_STOPPED = "service-stopped"
    POD_NETWORK = "pod-network"
    CLUSTER_DNS = "cluster-dns"
    RESOLVER_LIMITS = "resolver-limits"
    DRIFT = "drift"
    NOT_EXPORTED = "not-exported"
    UPGRADE = "upgrade"
    UNEXPLAINED = "unexplained"
    NOT_REPRODUCED = "not-reproduced"
    NOT_CHECKED = "not-checked"

    # A request is refused or skipped
    BAD_INPUT = "bad-input"
    BAD_FILE = "bad-file"
    DISRUPTION = "disruption"
    UNSUPPORTED = "unsupported"
    UNSUPPORTED_RUNTIME = "unsupported-runtime"
    NO_RUNTIME = "no-runtime"
    NO_KUBELET = "no-kubelet"
    NO_SERVICE = "no-service"
    NO_POD_NETWORK = "no-pod-network"
    NO_WANTED_STATE = "no-wanted-state"
    UNFILLED_SECRET = "unfilled-secret"
    MISSING_LIBRARY = "missing-library"
    NO_PYTHON = "no-python"
    NOT_ROOT = "not-root"
    NODE_UNREACHABLE = "node-unreachable"

    # During a change
    BUSY = "busy"
    FILE_CHANGED = "file-changed"
    NODE_CHANGED = "node-changed"
    WRITE_FAILED = "write-failed"
    COMMAND_FAILED = "command-failed"
    INTERRUPTED = "interrupted"
    RECOVERED = "recovered"
    RESTORE_FAILED = "restore-failed"
    JOURNAL = "journal"
    MODULE_FAILED = "module-failed"
    INTERNAL_ERROR = "internal-error"
    NOT_ATTEMPTED = "not-attempted"
    SAME_NODE = "same-node"
    CONTROL_PLANE_EARLY = "control-plane-early"

    # The cluster
    CLUSTER_API = "cluster-api"
    WRONG_CLUSTER = "wrong-cluster"
    NOT_A_NODE = "not-a-node"
    NOT_IN_INVENTORY = "not-in-inventory"
    DRAIN = "drain"
    DRAINED = "drained"
    PODS_RESTART = "pods-restart"
    CORDONED = "cordoned"
    NOT_READY = "not-ready"

    # Notes on a change
    MENDED = "mended"
    LOWERS_SECURITY = "lowers-security"
    MIGRATED = "migrated"
    REWRITE = "rewrite"
    ONE_SWITCH = "one-switch"
    NODE_LOGIN = "node-login"
    WEAK_LOGIN = "weak-login"
    UNUSED_LOGIN = "unused-login"
    NOT_PROVEN = "not-proven"
    IN_USE = "in-use"
    UNLISTED = "unlisted"
    CONTROL_PLANE = "control-plane"
    SLOW_START = "slow-start"
    UNQUOTED_NUMBER = "unquoted-number"

    def __str__(self) -> str:
        return self.value

    @property
    def advice(self) -> str:
        """Return the usual way out, for a finding that knows no better one. It may be empty."""
        return _WORDING.get(self, _Wording()).advice

    @property
    def of_server(self) -> str:
        """Return the words that follow a server's name when a probe fails with this code."""
        return _WORDING.get(self, _Wording()).of_server


class _Wording(NamedTuple):
    of_server: str = "does not work"
    advice: str = ""


_WORDING = {
    Code.HTTP_REGISTRY: _Wording(
        of_server="speaks plain HTTP, not HTTPS",
        advice=(
            "If plain HTTP is acceptable, say so with the transport http (`-e "
            "nodemend_transport=http`)."
        ),
    ),
    Code.HTTPS_REGISTRY: _Wording(
        of_server="speaks HTTPS, not plain HTTP",
        advice="Use the transport https, with its CA if it is a private one.",
    ),
    Code.DNS: _Wording(
        of_server="has a name that the node cannot resolve",
        advice=(
            "Check the name's spelling, and that the node itself can resolve it. A Service "
            "name works only inside pods."
        ),
    ),
    Code.UNREACHABLE: _Wording(
        of_server="cannot be reached from the node",
        advice=(
            "Check the host, the port and any firewall. For a registry that is not up yet, "
            "name its transport and add `-e nodemend_prove=false` (`prove`)."
        ),
    ),
    Code.PROXY: _Wording(
        of_server="cannot be reached through the runtime's proxy",
        advice=(
            "Check that the proxy is up, takes the node's login, and may reach the registry. "
            "playbooks/fix_proxy.yml sets another proxy or login, or adds to NO_PROXY."
        ),
    ),
    Code.UNTRUSTED_CA: _Wording(
        of_server="has a certificate from an issuer that the node does not trust",
        advice=(
            "Give the CA that signed it (`-e nodemend_ca=ca.pem`). Or confirm its fingerprint"
            " with the registry's owner, and give that (`-e nodemend_ca_fingerprint=...`)."
        ),
    ),
    Code.CERTIFICATE_NAME: _Wording(
        of_server="has a certificate that is not for its name",
        advice="Reissue the certificate for this name, or use a name that it has.",
    ),
    Code.CERTIFICATE_DATES: _Wording(
        of_server="has a certificate that is expired or not yet valid",
        advice="Renew the certificate, or set the node's clock.",
    ),
    Code.CLIENT_CERTIFICATE: _Wording(
        of_server="wants a client certificate that the node does not have",
        advice="Give the registry a `client_cert` and `client_key` that it accepts.",
    ),
    Code.UNAUTHORIZED: _Wording(
        of_server="refuses access",
        advice=(
            "Give a `username` and `password` that may pull it. An image that is only a proof"
            " may be public."
        ),
    ),
    Code.IMAGE_NOT_FOUND: _Wording(
        of_server="does not have the image",
        advice="Check the repository and the tag, or push the image. No node setting can help.",
    ),
    Code.WRONG_PLATFORM: _Wording(
        of_server="has no build of the image for this node's processor",
        advice="Use an image that is built for this node's processor. No node setting can help.",
    ),
    Code.IMAGE_FORMAT: _Wording(
        of_server="has the image only in an old format",
        advice="Build and push it again. No node setting can help.",
    ),
    Code.NODE_CLOCK: _Wording(
        of_server="has a valid certificate, but the node's clock is wrong",
        advice="Set the node's clock; `timedatectl` shows its state.",
    ),
    Code.RATE_LIMITED: _Wording(
        of_server="is limiting the rate of pulls",
        advice="Give the registry a login or a mirror, or wait.",
    ),
    Code.IMAGE_STORE: _Wording(
        advice="The runtime's own words give the cause; `journalctl -u` on the node has the rest."
    ),
    Code.PULL_FAILED: _Wording(advice="The runtime's own words above give the cause."),
    Code.IGNORED_CONFIG: _Wording(
        advice="Check its spelling and its table against this version's documentation."
    ),
    Code.CRI_NOT_LOADED: _Wording(
        advice="The runtime's own words above say what to correct in its configuration."
    ),
    Code.CONTAINERD_CONFIG: _Wording(advice="Correct the setting that the message names."),
    Code.DOCKER_CONFIG: _Wording(advice="Correct the setting that the message names."),
    Code.CRIO_CONFIG: _Wording(advice="Correct the setting that the message names."),
    Code.KUBELET_CONFIG: _Wording(advice="Correct the setting that the kubelet names."),
    Code.KUBELET_FLAG: _Wording(
        advice=("Something else sets its command line; `systemctl cat` on the node shows the unit.")
    ),
    Code.POD_START: _Wording(advice="Install or correct what the evidence names, then run again."),
    Code.SERVICE_FAILED: _Wording(
        advice=(
            "The daemon's own words above give the cause; `journalctl -u` on the node has the rest."
        )
    ),
    Code.SERVICE_STOPPED: _Wording(
        advice="Run again. A stopped service stays stopped, and gets its files only."
    ),
    Code.DISRUPTION: _Wording(
        advice=(
            "Drain the node, or accept it with `-e nodemend_allow_disruption=true` "
            "(`allow_disruption`)."
        )
    ),
    Code.NO_PYTHON: _Wording(
        advice=(
            "Install python3 on the node, as with `yum install -y python3`. "
            "If it has one in an unusual place, name that in ansible_python_interpreter."
        )
    ),
    Code.NOT_ROOT: _Wording(
        advice="Connect as root, or as a user with sudo and with `become: true`."
    ),
    Code.BUSY: _Wording(advice="Wait for that run to end, then run again."),
    Code.FILE_CHANGED: _Wording(advice="Run again, to plan from the file as it is now."),
    Code.WRITE_FAILED: _Wording(
        advice="Free some space, or make the file writable (see `lsattr`), then run again."
    ),
    Code.COMMAND_FAILED: _Wording(advice="Run that command on the node to see more."),
    Code.INTERRUPTED: _Wording(
        advice="Run again: the next run first puts the node back as it was."
    ),
    Code.JOURNAL: _Wording(advice="Use the newest nodemend, or move that file away."),
    Code.INTERNAL_ERROR: _Wording(
        advice="This is a fault in nodemend. Please report it with this text."
    ),
}
