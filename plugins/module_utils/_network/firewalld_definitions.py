"""What the names in firewalld's listings stand for.

Its files are read, since asking takes a process for each name.
"""

import re
from typing import Dict, List, Set

from .._files import read_text

_DIRECTORIES = ("/etc/firewalld", "/usr/lib/firewalld")


def services(listings: str) -> Dict[str, List[str]]:
    """Return the ports of each service that is named, as in 22/tcp, and its whole protocols."""
    return {name: _ports(name, set()) for name in _names(listings, "services", "service")}


def icmp_versions(listings: str) -> Dict[str, List[int]]:
    """Return the IP versions that have each ICMP type that is named."""
    versions_by_type = {}
    for name in _names(listings, "icmp-blocks", "icmp-(?:type|block)"):
        versions = re.findall(r"""ipv([46])=["'](?:yes|true)""", _definition("icmptypes", name))
        versions_by_type[name] = [int(version) for version in versions] or [4, 6]
    return versions_by_type


def _names(listings: str, key: str, element: str) -> List[str]:
    """Return the names that follow `key` in a zone or policy, or `element` in a rich rule."""
    names = set(re.findall(f' {element} name="([^"]+)"', listings))
    for line in re.findall(f"(?m)^ +{key}:(.*)", listings):
        names.update(line.split())
    return sorted(names)


def _ports(service: str, seen: Set[str]) -> List[str]:
    seen.add(service)
    text = _definition("services", service)
    ports = [f"{port.get('port')}/{port.get('protocol')}" for port in _elements(text, "port")]
    ports += [protocol.get("value", "") for protocol in _elements(text, "protocol")]
    for include in _elements(text, "include"):
        if include.get("service", service) not in seen:
            ports += _ports(include["service"], seen)
    return ports


def _definition(kind: str, name: str) -> str:
    for directory in _DIRECTORIES:
        text = read_text(f"{directory}/{kind}/{name}.xml")
        if text:
            return re.sub(r"(?s)<!--.*?-->", "", text)
    return ""


def _elements(text: str, tag: str) -> List[Dict[str, str]]:
    """Return the attributes of each XML element with this tag."""
    elements = []
    for attributes in re.findall(rf"<{tag}\s([^>]*)>", text):
        elements.append(dict(re.findall(r"""(\w+)=["']([^"']*)""", attributes)))
    return elements
