"""What the names in firewalld's listings stand for. Its files are read, since asking takes a process for each name."""

import re
from typing import Dict, List, Set

from .._files import read_text

_DIRECTORIES = ("/etc/firewalld", "/usr/lib/firewalld")


def services(listings: str) -> Dict[str, List[str]]:
    """The ports of each service that is named, as in 22/tcp."""
    return {name: _ports(name, set()) for name in _names(listings, "services", "service")}


def icmp_versions(listings: str) -> Dict[str, List[int]]:
    """The IP versions that have each ICMP type that is named."""
    found = {}
    for name in _names(listings, "icmp-blocks", "icmp-(?:type|block)"):
        versions = re.findall(r"""ipv([46])=["'](?:yes|true)""", _definition("icmptypes", name))
        found[name] = [int(version) for version in versions] or [4, 6]
    return found


def _names(listings: str, key: str, element: str) -> List[str]:
    listed = " ".join(re.findall(f"(?m)^ +{key}:(.*)", listings)).split()
    return sorted({*listed, *re.findall(f' {element} name="([^"]+)"', listings)})


def _ports(service: str, seen: Set[str]) -> List[str]:
    seen.add(service)
    text = _definition("services", service)
    ports = [f"{port.get('port')}/{port.get('protocol')}" for port in _elements(text, "port")]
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
    return [dict(re.findall(r"""(\w+)=["']([^"']*)""", body)) for body in re.findall(rf"<{tag}\s([^>]*)>", text)]
