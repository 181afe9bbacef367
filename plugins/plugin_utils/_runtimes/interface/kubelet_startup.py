"""How a kubelet starts. A distribution's folder refines this for the one that it brings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, ClassVar

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.versions import Version
from ..._core.wording import some_of
from ..._formats.yaml import yaml_file
from ..._planning import services
from ..._planning.cgroups import ONLY_UNDER_CGROUP_V2
from ..._planning.kubelet import Kubelet
from ..._planning.mount_namespace import private_by
from .startup import Edit, Fault, Place, Setting, Startup, StateFile, find

SWAPS = "/proc/swaps"
# Nothing takes the place of these. By the first version that rejects them:
_REMOVED_FLAGS: dict[Version, str] = {
    (1, 15): "allow-privileged cadvisor-port require-kubeconfig",
    (1, 20): "experimental-dockershim",
    (1, 21): "enable-cadvisor-json-endpoints",
    (1, 22): "chaos-chance redirect-container-streaming",
    (1, 24): (
        "network-plugin network-plugin-mtu cni-bin-dir cni-conf-dir cni-cache-dir docker-endpoint"
        " image-pull-progress-deadline experimental-dockershim-root-directory dynamic-config-dir"
        " non-masquerade-cidr docker docker-env-metadata-whitelist docker-only docker-root"
        " docker-tls docker-tls-ca docker-tls-cert docker-tls-key really-crash-for-testing"
        " experimental-check-node-capabilities-before-mount experimental-logging-sanitization"
    ),
    (1, 26): (
        "logtostderr alsologtostderr log-dir log-file log-file-max-size stderrthreshold"
        " add-dir-header skip-headers skip-log-headers one-output log-backtrace-at"
    ),
    (1, 27): "container-runtime master-service-namespace",
    (1, 31): "keep-terminated-pod-volumes iptables-drop-bit iptables-masquerade-bit",
    (1, 34): "cloud-config",
    (1, 35): "pod-infra-container-image",
}
_REMOVED_IN = {name: since for since, names in _REMOVED_FLAGS.items() for name in names.split()}
_BY_DEFAULT = ", by default"
_PROTECTS_KERNEL = ("protect-kernel-defaults", "protectKernelDefaults")
_KERNEL_FLAG = re.compile(r"invalid kernel flag: ([\w/]+), expected value: (\d+)")
_LOCKED_SYSCTL = re.compile(
    r"open (/proc/sys/[\w/]+): (?:permission denied|read-only file system|operation not permitted)"
)
_CHECKPOINTS = (
    "*_state",
    "device-plugins/kubelet_internal_checkpoint",
    "plugins/kubernetes.io/csi/*/*/vol_data.json",
)


class KubeletStartup(Startup):
    code = Code.KUBELET_FLAG
    retired = dict.fromkeys(_REMOVED_IN)
    choices: ClassVar[Mapping[str, Sequence[str]]] = {
        **dict.fromkeys(("cpuManagerPolicy", "cpu-manager-policy"), ("none", "static")),
        **dict.fromkeys(("memoryManagerPolicy", "memory-manager-policy"), ("None", "Static")),
        **dict.fromkeys(("cgroupDriver", "cgroup-driver"), ("systemd", "cgroupfs")),
        "kind": ("KubeletConfiguration",),
    }
    table_types: ClassVar[Mapping[str, type]] = {
        "featureGates": bool,
        **dict.fromkeys(("kubeReserved", "systemReserved", "evictionHard", "evictionSoft"), str),
    }

    @property
    def title(self) -> str:
        return "The kubelet"

    @property
    def kubelet(self) -> Kubelet:
        return Kubelet.at_next_start(self.files, self.daemon)

    @property
    def lacks_config_file(self) -> bool:
        path = self.kubelet.config_file
        return path is not None and self.files.content(path) is None

    def code_for(self, faults: Sequence[Fault]) -> Code:
        documents = self.documents()
        in_config = [fault.place.source in documents for fault in faults]
        return Code.KUBELET_CONFIG if all(in_config) else Code.KUBELET_FLAG

    def documents(self) -> dict[str, ModuleType]:
        return dict.fromkeys(self.kubelet.config_paths, yaml_file)

    def usage_command(self) -> list[str] | None:
        program = self.kubelet.program
        return [program, "--help"] if program else None

    def trial_commands(self, settings: Sequence[Setting]) -> list[list[str]]:
        flags = []
        for setting in settings:
            if setting.key == ("feature-gates",):
                flags += [f"--feature-gates={gate}" for gate in str(setting.value).split(",")]
            elif setting.is_flag and setting.key != ("config",):
                flags.append(setting.as_argument)
            elif setting.key[0] == "featureGates" and len(setting.key) == 2:
                flags.append(f"--feature-gates={setting.key[1]}={str(setting.value).lower()}")
        program = self.kubelet.program
        # It judges its flags and feature gates first, and then ends for lack of that file.
        return [[program, "--config=/dev/null/none", flag] for flag in flags] if program else []

    def as_wanted_state(self, edit: Edit) -> dict[str, Any] | None:
        if edit.is_flag:
            return {"kubelet_flags": {edit.key[0]: edit.value}}
        config: dict[str, Any] = {}
        tables.put(config, edit.key, edit.value)
        return {"kubelet_config": config}

    # What is known to stop it

    def known_faults(self, settings: Sequence[Setting], words: str) -> Iterator[Fault]:
        kubelet = self.kubelet
        settings = [setting for setting in settings if setting.reader in ("", "kubelet")]
        if kubelet.is_version_known:
            yield from _removed_flags(settings, kubelet.version)

        has_swap = len(self.files.text_if_readable(SWAPS).strip().splitlines()) > 1
        minds_swap = _is_on(settings, "fail-swap-on", "failSwapOn", default=True)
        if minds_swap and (has_swap or re.search("[Rr]unning with swap on", words)):
            yield self._switched_off(
                settings,
                ("fail-swap-on", "failSwapOn"),
                "the node has swap, and failSwapOn is on",
                "let it run beside swap, which pods then do not use "
                "(or else run `swapoff -a`, and take swap out of /etc/fstab)",
            )

        # A distribution may have another default.
        is_plain = self.daemon.kind == "kubelet" and kubelet.is_version_known
        is_default = "using cgroup v1" in words or (is_plain and kubelet.version >= (1, 35))
        minds_v1 = _is_on(settings, "fail-cgroupv1", "failCgroupV1", default=is_default)
        if minds_v1 and not self.files.text_if_readable(ONLY_UNDER_CGROUP_V2):
            yield self._switched_off(
                settings,
                ("fail-cgroupv1", "failCgroupV1"),
                "the node uses cgroup v1, and failCgroupV1 is on",
                "let it run on cgroup v1 (or else boot with systemd.unified_cgroup_hierarchy=1)",
            )

        if "invalid kernel flag" in words:
            place, _edit = self.setting_to(settings, _PROTECTS_KERNEL, value=False)
            problem = "protectKernelDefaults is on, and the kernel has other settings than it needs"
            wanted = [
                f"`{name.replace('/', '.')} = {value}`"
                for name, value in _KERNEL_FLAG.findall(words)
            ]
            lines = ", ".join(wanted) or "those that it names"
            cure = f"put {lines} in a file in /etc/sysctl.d, and run `sysctl --system`"
            yield Fault(problem, place, cure)
        if locked := _LOCKED_SYSCTL.findall(words):
            yield self._may_not_set(locked)

    def _may_not_set(self, sysctls: Sequence[str]) -> Fault:
        problem = f"it may not write {some_of(sysctls)}"
        directives = services.service_directives(self.files, self.daemon)
        confined_at = private_by(directives).get("ProtectKernelTunables")
        if confined_at:
            problem += ", since its unit has ProtectKernelTunables"
            return Fault(problem, Place(confined_at), "take that out", is_in_settings=False)
        cure = "give those the kubelet's values on the host, or make /proc/sys writable"
        if self.kubelet.version >= (1, 22):
            # The gate does nothing outside a user namespace.
            cure += " (in an unprivileged container, turn on the gate KubeletInUserNamespace)"
        problem += ", as happens on a node that is itself a container"
        return Fault(problem, Place(self.daemon.id), cure, is_in_settings=False)

    def _switched_off(
        self, settings: Sequence[Setting], names: tuple[str, str], problem: str, cure: str
    ) -> Fault:
        place, edit = self.setting_to(settings, names, value=False)
        return Fault(problem, place, cure, [edit])

    def setting_to(
        self, settings: Sequence[Setting], names: tuple[str, str], value: object
    ) -> tuple[Place, Edit]:
        """Return where a flag or its key has its value from, and the edit that gives it another."""
        flag, key = names
        as_flag = str(value).lower() if isinstance(value, bool) else value
        written = find(settings, flag, is_flag=True) or find(settings, key)
        if written:
            return written.place, written.set_to(as_flag if written.is_flag else value)
        paths = self.kubelet.config_paths
        if paths and key:
            return Place(paths[0], remark=_BY_DEFAULT), Edit(paths[0], (key,), value)
        return Place(self.daemon.id, remark=_BY_DEFAULT), Edit("", (flag,), as_flag, is_flag=True)

    # Its state

    def state_folders(self) -> list[str]:
        return [self.kubelet.root]

    def state_files(self) -> list[StateFile]:
        kubelet = self.kubelet
        pki = kubelet.flags.get("cert-dir") or "/var/lib/kubelet/pki"
        loss = (
            "The kubelet forgets which processors, memory, devices or volumes it gave to pods, "
            "so drain the node first if pods have any of their own."
        )
        client = f"{pki}/kubelet-client-current.pem"
        kubeconfig = kubelet.flags.get("kubeconfig") or "/etc/kubernetes/kubelet.conf"
        renewal = (
            f"move {pki}/kubelet-client* and {kubeconfig} to another folder, and put in the "
            "latter's place what `kubeadm kubeconfig user --org system:nodes --client-name "
            "system:node:NAME` prints on a control plane, with this node's name"
        )
        return [
            *(StateFile(f"{kubelet.root}/{name}", "json", loss) for name in _CHECKPOINTS),
            StateFile("/var/lib/dockershim/sandbox/*", "json", SANDBOX_LOSS),
            StateFile(client, "certificate", "No pod is lost.", renewal, "client cert.* expired"),
            StateFile(
                f"{pki}/kubelet.crt",
                "certificate",
                "Nothing is lost: the kubelet makes a new pair.",
                f"move {pki}/kubelet.crt and {pki}/kubelet.key to another folder",
                only_if_blamed=True,
            ),
        ]


SANDBOX_LOSS = "Only that sandbox's record of its host ports is lost."


def removed_in(flag: Setting) -> Version | None:
    if flag.key == ("container-runtime",) and flag.value != "remote":
        return (1, 24)
    return _REMOVED_IN.get(flag.key[0])


def _removed_flags(settings: Sequence[Setting], version: Version) -> Iterator[Fault]:
    for flag in settings:
        if not flag.is_flag:
            continue
        since = removed_in(flag)
        if since and version >= since:
            problem = f"{flag.name} was removed in {since[0]}.{since[1]}"
            yield Fault(problem, flag.place, "remove it", [flag.set_to(None)])


def _is_on(settings: Sequence[Setting], flag: str, key: str, *, default: bool) -> bool:
    written = find(settings, flag, is_flag=True) or find(settings, key)
    return str(written.value).lower() not in ("false", "0", "f") if written else default
