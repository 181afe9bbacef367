"""What ties the node to a cluster: the ids that its kubelet reports, and what runs outside pods."""

import ipaddress
import re
from typing import TYPE_CHECKING, List, Optional

from ._clients.errors import ClientError
from ._discovery import live, monitors
from ._files import read_text

if TYPE_CHECKING:
    from ._protocol.daemons import RuntimeAddress
    from ._protocol.membership import Identity, Tenants

_POD_NAMESPACES = ("k8s.io", "moby")  # of containerd: the CRI's, and Docker's


def identity() -> "Identity":
    return {
        "machine_id": _first_of("/etc/machine-id", "/var/lib/dbus/machine-id"),
        "system_uuid": _first_of("/sys/class/dmi/id/product_uuid"),
        "boot_id": _first_of("/proc/sys/kernel/random/boot_id"),
        "addresses": _own_addresses(),
    }


def _first_of(*paths: str) -> str:
    texts = (read_text(path).strip()[:64] for path in paths)
    return next((text for text in texts if text), "")


def _own_addresses() -> List[str]:
    found = re.findall(r"-- ([\d.]+)\n\s+/32 host LOCAL", read_text("/proc/net/fib_trie"))
    addresses = {ipaddress.ip_address(address) for address in found}
    for line in read_text("/proc/net/if_inet6").splitlines():
        addresses.add(ipaddress.ip_address(bytes.fromhex(line.split()[0])))
    return sorted(str(each) for each in addresses if not (each.is_loopback or each.is_link_local))


def tenants(runtime: "RuntimeAddress") -> Optional["Tenants"]:
    """Return None if the runtime does not tell."""
    try:
        containers = live.client(runtime).containers(running_only=True)
    except ClientError:
        return None
    others = [container.owner for container in containers if not container.is_in_pod]
    return {"has_pods": len(others) < len(containers), "others": others + _behind_cri(runtime)}


def _behind_cri(runtime: "RuntimeAddress") -> List[str]:
    """Return the containers that `ctr` or nerdctl has started on this containerd."""
    names = []
    for monitor in monitors.find():
        flags = dict(zip(monitor.argv, monitor.argv[1:]))
        namespace = flags.get("-namespace")
        is_here = flags.get("-address", "").endswith(runtime["socket"])
        if is_here and namespace and namespace not in _POD_NAMESPACES:
            names.append(f"{namespace}:{flags.get('-id', '')[:32]}")
    return names
