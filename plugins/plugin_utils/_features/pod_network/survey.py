"""What each cause looks at, and the faults that it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..._core.catalogue import Code
from ..._core.findings import Severity
from ..._core.fixes import Fix
from ..._formats.flags import Flags
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._planning.services import next_flags
from ..._runtimes.microk8s.snap import Snap, SnapKubelet
from ..._runtimes.selection import every_runtime
from . import ranges
from .host import Destination, Host, question
from .iptables import Network, covers
from .ports import PortRange
from .ranges import Ranges


@dataclass(frozen=True)
class Wanted:
    """What the operator said. Whatever is left empty is discovered."""

    pod_cidr: tuple[Network, ...] = ()
    service_cidr: tuple[Network, ...] = ()
    cluster_dns: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    pod_host_ports: tuple[PortRange, ...] = ()

    def given(self) -> dict[str, list[str]]:
        return {
            name: [str(each) for each in values] for name, values in vars(self).items() if values
        }


@dataclass(frozen=True)
class Command:
    """Once all commands have run, the output of `witness` must hold each text of `prints`."""

    run: list[str]
    undo: list[str]
    undo_label: str | None = None
    witness: Sequence[str] = ()
    prints: Sequence[str] = ()


@dataclass
class Repair:
    """What mends add to. Flags are gathered, so that the kubelet is edited once.

    `reachable_ports` are the host's ports that pods can reach now or once mended, where a firewall is first opened.
    """

    plan: Plan
    kubelet_flags: dict[str, str] = field(default_factory=dict)
    requests: list[Change] = field(default_factory=list)
    reachable_ports: list[PortRange] = field(default_factory=list)

    def add(self, command: Command) -> None:
        """A command that another pod range needs too is run once."""
        if any(step.get("run") == command.run for step in self.plan.work.steps):
            return
        self.run(command.run, command.undo, command.undo_label)
        if len(command.prints) > 1:
            check = {
                "type": "command",
                "argv": list(command.witness),
                "prints": list(command.prints),
            }
            self.plan.work.validations.append(
                {**check, "code": Code.POD_NETWORK, "message": "The rules cannot be listed."}
            )

    def run(self, command: list[str], undo: list[str], undo_label: str | None = None) -> None:
        self.plan.work.steps.append(
            {"type": "command", "run": command, "undo": undo, "undo_label": undo_label}
        )

    def add_lines(self, path: str, header: str, lines: list[str]) -> None:
        """To a file of our own, which an earlier change may have begun."""
        present = (self.plan.files.lenient_text(path) or header).splitlines()
        self.plan.files.write(
            path, "\n".join([*present, *(line for line in lines if line not in present)]) + "\n"
        )


@dataclass(frozen=True)
class Fault:
    """`remedy` says what `mend` does or, where there is no `mend`, what the operator can do."""

    message: str
    evidence: str
    remedy: Fix
    mend: Callable[[Repair], None] | None = None
    severity: Severity = "warning"
    opens_firewall: bool = False


class Survey:
    def __init__(self, plan: Plan, wanted: Wanted) -> None:
        self.plan = plan
        self.wanted = wanted
        self.host = Host(plan.snapshot.ask(question()) if plan.settings.activate else None)
        self.cni = ranges.read_cni(plan.before)
        self.pod_ranges = Ranges(wanted.pod_cidr, "pod_cidr")
        if not wanted.pod_cidr:
            self.pod_ranges = ranges.pod_ranges(plan, self.host, self.cni)
        if not self.host.has_ipv6:
            self.pod_ranges = self.pod_ranges.without(6)

    def look_in_named_namespaces(self) -> None:
        """With no pod running, one made by hand will do. It takes the range to tell it from other namespaces."""
        if self.host.has_named_namespaces and not self.host.pods and self.networks:
            self.host = Host(self.plan.snapshot.ask(question(self.networks)))

    @property
    def networks(self) -> tuple[Network, ...]:
        return self.pod_ranges.networks

    @property
    def versions(self) -> list[int]:
        """The IP versions that pods use."""
        return sorted(
            {each.version for each in self.networks}
            or {pod.version for pod in self.host.pods}
            or {4}
        )

    @cached_property
    def service_networks(self) -> tuple[Network, ...]:
        return self.wanted.service_cidr or ranges.service_ranges(self.plan, self.host).networks

    @cached_property
    def kubelet(self) -> Kubelet | None:
        """k3s and RKE2 choose their kubelet's DNS settings and name themselves."""
        runtimes = [each for each in every_runtime(self.plan) if each.name not in ("k3s", "rke2")]
        return next((each.kubelet for each in runtimes if each.kubelet), None)

    @cached_property
    def kubelet_flags(self) -> Flags:
        """As other requests leave them, so that a flag which the inventory sets is not overruled."""
        if self.kubelet is None:
            return Flags(())
        if isinstance(self.kubelet, SnapKubelet):
            return Snap(self.plan.files).flags("kubelet")
        return next_flags(self.plan.files, self.kubelet.daemon)

    @property
    def is_microk8s(self) -> bool:
        return bool(self.plan.snapshot.of_kind("microk8s"))

    @property
    def runs_kubernetes(self) -> bool:
        return bool(self.plan.snapshot.of_kind("kubelet", "microk8s", "k3s", "rke2", "k0s"))

    @property
    def has_pod_network(self) -> bool:
        return bool(self.networks or self.cni.path or self.host.pods)

    @property
    def pod_interfaces(self) -> list[str]:
        """Before the first pod starts, those that the network plugin will make."""
        return self.host.pod_interfaces(self.cni.bridges) or (
            ["cali0"] if "calico" in self.cni.types else []
        )

    def is_seen_to_forward(self, version: int) -> bool:
        """Traffic between two pods on a bridge may never meet the packet filter, and then shows nothing about it."""
        is_filtered = self.host.sysctls.get(bridge_sysctl(version)) == "1" or not self.cni.bridges
        return is_filtered and bool(self.host.gets_through("pod", version))

    def local_parts(self, network: Network, sources: Iterable[Network | None]) -> list[Network]:
        """The sources that are narrower than the range and hold a pod of this node.

        Where a firewall is open to one, a connection from here shows nothing about the pods of other nodes.
        """
        parts = {
            source for source in sources if source and source != network and covers(network, source)
        }
        return sorted(
            (part for part in parts if any(pod in part for pod in self.host.pods)), key=str
        )

    def partly_open(self, firewall: str, parts: Sequence[Network]) -> tuple[str, str]:
        """A fault's message and evidence."""
        message = f"{firewall} is open to only a part of the pod range, which leaves out pods on other nodes."
        return message, f"{', '.join(map(str, parts))} of {self.pod_ranges}"

    def severity(self, *destinations: Destination) -> Severity:
        return (
            "error"
            if any(self.host.gets_through(each) is False for each in destinations)
            else "warning"
        )

    def hazards(self) -> list[str]:
        """Why trusting the pod range would let in more than pods."""
        own = self.host.own_networks(self.cni.bridges)
        found = [
            f"{network} {reason}" for network in self.networks if (reason := ranges.unfit(network))
        ]
        return found or [
            f"{network} overlaps {other} on {interface}"
            for network in self.networks
            for interface, other in dict.fromkeys(own)
            if network.overlaps(other)
        ]

    def text(self, path: str) -> str:
        return self.plan.before.text_if_readable(path)


def bridge_sysctl(version: int) -> str:
    return f"net/bridge/bridge-nf-call-{'ip6' if version == 6 else 'ip'}tables"
