"""firewalld. It is never reloaded, since that wipes the rules of kube-proxy and the network plugin."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from .iptables import Network, as_network, covers, names_interface, names_port
from .survey import Fault, Repair, Survey

_TRUSTED = "trusted"


@dataclass(frozen=True)
class Zone:
    name: str
    text: str

    def words(self, key: str) -> list[str]:
        return " ".join(re.findall(rf"(?m)^ +{key}:(.*)", self.text)).split()

    @property
    def accepts(self) -> bool:
        return self.words("target") == ["ACCEPT"]

    @property
    def sources(self) -> list[Network]:
        """Other than ipsets and MAC addresses."""
        return list(filter(None, map(as_network, self.words("sources"))))

    def denial(self, network: Network) -> str | None:
        """A rich rule that refuses sources in the range."""
        for rule, source in re.findall(r'(?m)^\s+(rule .*\bsource address="([^"]+)".*)', self.text):
            named = as_network(source)
            if named and named.overlaps(network) and re.search(r" (reject|drop)\b", re.sub('"[^"]*"', "", rule)):
                return str(rule)
        return None

    @property
    def rank(self) -> tuple[int, str]:
        """Of the zones whose sources match, firewalld takes the first by priority, then by name."""
        return int((self.words("ingress-priority") or ["0"])[0]), self.name

    def opens(self, protocol: str, port: int | None) -> bool:
        if port is None:
            return self.accepts or bool(
                re.search(r'(protocols:.*|protocol value=")\b(4|ipencap|ipip|ipv4)\b', self.text)
            )
        ports = re.findall(rf'([\d-]+)(?:/|" protocol="){protocol}', self.text)
        return self.accepts or any(names_port(each, port) for each in ports)


class Zones:
    def __init__(self, listing: str, default: str) -> None:
        blocks = re.findall(r"(?m)^(\S+).*\n((?:[ \t].*\n?)*)", listing)
        self.all = sorted((Zone(*block) for block in blocks), key=lambda zone: zone.rank)
        self._default = default.strip()

    def named(self, name: str) -> Zone:
        return next((zone for zone in self.all if zone.name == name), Zone(name, ""))

    def of_source(self, network: Network) -> Zone | None:
        return next((zone for zone in self.all if any(covers(source, network) for source in zone.sources)), None)

    def of_interface(self, interface: str) -> Zone:
        bound = (
            zone for zone in self.all if any(names_interface(each, interface) for each in zone.words("interfaces"))
        )
        return next(bound, self.named(self._default))

    def _of_pods(self, network: Network, interfaces: Sequence[str]) -> list[Zone]:
        zone = self.of_source(network)
        return [zone] if zone else [self.of_interface(each) for each in interfaces or [""]]

    def admit(self, network: Network, interfaces: Sequence[str]) -> bool:
        return all(zone.accepts for zone in self._of_pods(network, interfaces))

    def obstacle(self, network: Network, interfaces: Sequence[str]) -> str | None:
        """Why adding the range to the trusted zone would fail, do nothing, or overrule what names the pods."""
        trusted, zone = self.named(_TRUSTED), self.of_source(network)
        if not trusted.accepts:
            return f"the target of the zone {_TRUSTED} is not ACCEPT"
        if zone and (network in zone.sources or zone.rank < trusted.rank):
            return f"the zone {zone.name} claims {network} as a source"
        for later in (each for each in self.all if each.rank > trusted.rank and not each.accepts):
            if part := next((source for source in later.sources if covers(network, source)), None):
                return f"the zone {later.name} claims {part} as a source"
        return next(filter(None, (each.denial(network) for each in self._of_pods(network, interfaces))), None)


def running_zones(survey: Survey) -> Zones | None:
    printed = survey.host.printed
    return Zones(printed["zones"], printed.get("default_zone", "")) if "zones" in printed else None


def firewalld(survey: Survey) -> Iterator[Fault]:
    host, running = survey.host, running_zones(survey)
    if running is None or "permanent_zones" not in host.printed:
        yield from _unread(survey)
        return
    permanent = Zones(host.printed["permanent_zones"], host.printed.get("default_zone", ""))
    for network in survey.networks:
        scopes = {"running": running, "permanent": permanent}
        closed = {name: zones for name, zones in scopes.items() if not zones.admit(network, survey.pod_interfaces)}
        passes = host.reaches_api(network.version) and survey.is_seen_to_forward(network.version)
        if not closed or ("running" in closed and passes):
            continue
        message = "firewalld blocks traffic from pods."
        if "running" not in closed:
            message = "firewalld will block traffic from pods after its next reload or a reboot."
        severity = survey.severity("node", "pod")
        obstacles = (zones.obstacle(network, survey.pod_interfaces) for zones in closed.values())
        if obstacle := next(filter(None, obstacles), None):
            advice = "That was someone's choice, so it stands. Put the pod range in a zone whose target is ACCEPT."
            yield Fault(message, obstacle, advice, severity=severity)
            continue
        remedy = "The fix trusts the pod range as a source, so pods can then reach every port of the host."
        mend = partial(_trust, network, list(closed))
        yield Fault(message, str(survey.pod_ranges), remedy, mend, severity, opens_firewall=True)


def _unread(survey: Survey) -> Iterator[Fault]:
    host = survey.host
    if host.is_active("firewalld"):
        evidence = host.complaints.get("zones") or host.complaints.get("permanent_zones", "")
        yield Fault("firewalld runs, but its zones cannot be read.", evidence, "See `firewall-cmd --state`.")
    elif host.is_enabled("firewalld"):
        message = "firewalld is stopped but starts at boot, and may then block traffic from pods."
        yield Fault(message, "", "Start it, and run again.", severity="note")


def _trust(network: Network, scopes: list[str], repair: Repair) -> None:
    for scope in scopes:
        command = ["firewall-cmd", *(["--permanent"] if scope == "permanent" else []), f"--zone={_TRUSTED}"]
        repair.run([*command, f"--add-source={network}"], [*command, f"--remove-source={network}"])
