"""Insecure ranges of addresses, of which loopback is always one.

Docker and CRI-O skip verification for any name that resolves into such a range.
"""

from __future__ import annotations

import functools
import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ....module_utils._protocol.questions import AddressesQuestion
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Access, Registry
from ..._planning.plan import Plan

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

LOOPBACK_V4 = ipaddress.ip_network("127.0.0.0/8")
LOOPBACK_V6 = ipaddress.ip_network("::1/128")


@dataclass(frozen=True)
class InRange:
    """A host that has an address in an insecure range."""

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


# The entries of a runtime's insecure list


@functools.cache
def parse_range(entry: str) -> Network | None:
    """Return the range that an entry gives in CIDR form, or None for any other entry."""
    if "/" not in entry:
        return None
    try:
        return ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return None


class InsecureList:
    """Hosts and ranges, indexed so that a look-up costs the same however many there are."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries = dict.fromkeys(entries)
        self.ranges = {network for network in map(parse_range, self.entries) if network}
        self._prefix_lengths = sorted({network.prefixlen for network in self.ranges})

    def __contains__(self, entry: str) -> bool:
        return entry in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def covers(self, host: str) -> bool:
        """Tell whether it names a host or, if the host is an address, has a range that holds it."""
        address = names.address_of(host)
        return host in self or bool(address and self.range_of(address))

    def range_of(self, address: Address) -> Network | None:
        """Return the widest range that holds an address."""
        for length in self._prefix_lengths:
            if length <= address.max_prefixlen:
                network = ipaddress.ip_network((address, length), strict=False)
                if network in self.ranges:
                    return network
        return None


# The addresses of hosts


def likely_questions(registries: Sequence[Registry]) -> list[AddressesQuestion]:
    """Return what to ask at the first look, so that finding an address costs no trip of its own."""
    hosts = []
    for registry in registries:
        for host, access in registry.hosts.items():
            if wants_verification(access):
                hosts.append(host)
        mirrors = registry.mirrors or ()
        if registry.name == names.DOCKER_HUB:
            hosts += [mirror.host for mirror in mirrors]
        elif any(wants_verification(mirror.access) for mirror in mirrors):
            hosts.append(registry.name)
    return _questions(hosts)


def look_up(plan: Plan, hosts: Iterable[str]) -> None:
    """Have the node resolve these hosts."""
    # An image that is being baked is not yet on the network that it will run in.
    if plan.settings.activate:
        plan.snapshot.ask_together(_questions(hosts))


def in_range(
    plan: Plan, host: str, insecure: InsecureList, loopback: Sequence[Network]
) -> InRange | None:
    """Return a range that holds the host, going by the addresses looked up so far."""
    for text in _known_addresses(plan, host):
        address = ipaddress.ip_address(text)
        on_loopback = next((network for network in loopback if address in network), None)
        network = on_loopback or insecure.range_of(address)
        if network:
            return InRange(host, text, network)
    return None


def _known_addresses(plan: Plan, host: str) -> list[str]:
    address = _address_without_lookup(host)
    if address:
        return [address]
    question = _question(host)
    if plan.snapshot.has_answer(question):
        return plan.snapshot.ask(question)
    return []


def _address_without_lookup(host: str) -> str | None:
    address = names.address_of(host)
    if address is not None:
        return str(address)
    if names.is_loopback(host):
        return "127.0.0.1"
    return None


def _questions(hosts: Iterable[str]) -> list[AddressesQuestion]:
    questions = [
        _question(host)
        for host in hosts
        if host != names.EVERY_OTHER and not _address_without_lookup(host)
    ]
    return list({question["name"]: question for question in questions}.values())


def _question(host: str) -> AddressesQuestion:
    name, _port = names.split_port(host)
    return {"type": "addresses", "name": name}


# A host that should be verified, and will not be


def wants_verification(access: Access) -> bool:
    return access.transport == "https" or bool(access.ca)


def report_unverified(plan: Plan, access: Access, message: str, fix: str, reason: str) -> None:
    """Refuse if HTTPS was asked for. A CA alone asks for no transport, so it gets a warning."""
    if access.transport == "https":
        raise Refusal(Code.UNSUPPORTED, message, fix, reason)
    warning = f"{message} The CA that is given for it is not used."
    plan.warn(Code.IGNORED_CONFIG, warning, fix, reason)
