"""Docker and CRI-O skip verification for any name that resolves into an insecure range, loopback included."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ....module_utils._files import Json
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Access, Registry
from ..._planning.plan import Plan

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

LOOPBACK_V4, LOOPBACK_V6 = ipaddress.ip_network("127.0.0.0/8"), ipaddress.ip_network("::1/128")


@dataclass(frozen=True)
class InRange:
    host: str
    address: str
    network: Network

    @property
    def is_loopback(self) -> bool:
        return self.network in (LOOPBACK_V4, LOOPBACK_V6)

    def describe(self) -> str:
        if self.is_loopback:
            return f"{self.host} is on loopback ({self.address}), which is always insecure"
        return f"{self.host} has the address {self.address}, in the insecure range {self.network}"


def wants_verification(access: Access) -> bool:
    return access.transport == "https" or bool(access.ca)


def likely_questions(registries: Sequence[Registry]) -> list[Json]:
    """For the first look, so that finding a name's address costs no trip of its own."""
    hosts = []
    for registry in registries:
        hosts += [host for host, access in registry.hosts.items() if wants_verification(access)]
        if registry.name == names.DOCKER_HUB:
            hosts += [mirror.host for mirror in registry.mirrors or ()]
        elif any(wants_verification(mirror.access) for mirror in registry.mirrors or ()):
            hosts.append(registry.name)
    return _questions(hosts)


def _questions(hosts: Iterable[str]) -> list[Json]:
    named = (host for host in hosts if host != names.EVERY_OTHER and not _own_address(host))
    return [_question(name) for name in dict.fromkeys(names.split_port(host)[0] for host in named)]


def _question(name: str) -> Json:
    return {"type": "addresses", "name": name}


def _own_address(host: str) -> str | None:
    address = names.address_of(host)
    if address:
        return str(address)
    return "127.0.0.1" if names.is_loopback(host) else None


def look_up(plan: Plan, hosts: Iterable[str]) -> None:
    """Have the node resolve these. An image that is being baked is not yet on the network that it will run in."""
    if plan.settings.activate:
        plan.snapshot.ask_together(_questions(hosts))


def in_range(plan: Plan, host: str, networks: Sequence[Network]) -> InRange | None:
    """Goes by the addresses that have been looked up."""
    own = _own_address(host)
    question = _question(names.split_port(host)[0])
    addresses = []
    if own:
        addresses = [own]
    elif plan.snapshot.has_answer(question):
        addresses = plan.snapshot.ask(question)
    for address in addresses:
        for network in networks:
            if ipaddress.ip_address(address) in network:
                return InRange(host, address, network)
    return None


def report_unverified(plan: Plan, access: Access, message: str, fix: str, reason: str) -> None:
    """HTTPS was asked for and cannot be had. A CA alone asks for no transport, so that only gets a warning."""
    if access.transport == "https":
        raise Refusal(Code.UNSUPPORTED, message, fix, reason)
    plan.warn(
        Code.IGNORED_CONFIG, f"{message} The CA that is given for it is not used.", fix, reason
    )


def network(entry: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    try:
        return ipaddress.ip_network(entry, strict=False) if "/" in entry else None
    except ValueError:
        return None
