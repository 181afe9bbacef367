"""The way out of each kind of failure, and the commands that we print."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from typing import Any

from .._report.host_patterns import limit_argument

_COMMAND = re.compile(r"ansible-playbook -i inventory playbooks/(\w+)\.yml")
_PLAIN = re.compile(r"[\w.:/@,+\[\]-]+", re.ASCII)

_WAYS_OUT = {
    "busy": "Wait for that run to end, then run again.",
    "certificate-dates": "Renew the certificate, or set the node's clock.",
    "certificate-name": "Reissue the certificate for this name, or use a name that it has.",
    "client-certificate": "Give the registry a `client_cert` and `client_key` that it accepts.",
    "command-failed": "Run that command on the node to see more.",
    "containerd-config": "Correct the setting that the message names.",
    "cri-not-loaded": "The runtime's own words above say what to correct in its configuration.",
    "crio-config": "Correct the setting that the message names.",
    "disruption": "Drain the node, or accept it with `-e nodemend_allow_disruption=true` (`allow_disruption`).",
    "dns": "Check the name's spelling, and that the node itself can resolve it. A Service name works only inside pods.",
    "docker-config": "Correct the setting that the message names.",
    "file-changed": "Run again, to plan from the file as it is now.",
    "http-registry": "If plain HTTP is acceptable, say so with the transport http (`-e nodemend_transport=http`).",
    "https-registry": "Use the transport https, with its CA if it is a private one.",
    "ignored-config": "Check its spelling and its table against this version's documentation.",
    "image-not-found": "Check the repository and the tag, or push the image. No node setting can help.",
    "internal-error": "This is a fault in nodemend. Please report it with this text.",
    "interrupted": "Run again: the next run first puts the node back as it was.",
    "journal": "Use the newest nodemend, or move that file away.",
    "kubelet-flag": "Something else sets its command line; `systemctl cat` on the node shows the unit.",
    "not-root": "Connect as root, or as a user with sudo and without turning `become` off.",
    "proxy": "Check the proxy variables of the runtime's unit. A registry on your own network belongs in NO_PROXY.",
    "pull-failed": "The runtime's own words above give the cause.",
    "rate-limited": "Give the registry a login or a mirror, or wait.",
    "service-failed": "The daemon's own words above give the cause; `journalctl -u` on the node has the rest.",
    "service-stopped": "Run again. A stopped service stays stopped, and gets its files only.",
    "unauthorized": "Give a `username` and `password` that may pull it. An image that is only a proof may be public.",
    "unreachable": "Check the host, the port and any firewall. "
    "For a registry that is not up yet, name its transport and add `-e nodemend_prove=false` (`prove`).",
    "untrusted-ca": "Give the CA that signed it (`-e nodemend_ca=ca.pem`). "
    "Or confirm its fingerprint with the registry's owner, and give that (`-e nodemend_ca_fingerprint=...`).",
    "write-failed": "Free some space, or make the file writable (see `lsattr`), then run again.",
    "wrong-platform": "Use an image that is built for this node's processor. No node setting can help.",
}


def way_out(code: str) -> str:
    return _WAYS_OUT.get(code, "")


def command(playbook: str, **variables: Any) -> str:
    """A command to paste, for a checkout. The report fits it to the run with `localised`."""
    words = ["ansible-playbook", "-i", "inventory", f"playbooks/{playbook}.yml"]
    for name, value in variables.items():
        value = str(value).lower() if isinstance(value, bool) else value
        # Ansible splits `-e name=value` at spaces, so anything else travels as JSON.
        is_plain = isinstance(value, str) and _PLAIN.fullmatch(value)
        words += ["-e", f"nodemend_{name}={value}" if is_plain else json.dumps({f"nodemend_{name}": value})]
    return shlex.join(words)


def localised(text: str, inventories: Sequence[str], playbooks: str | None, nodes: Sequence[str] = ()) -> str:
    """`playbooks` is their directory, or None for an installed collection."""

    def fitted(match: re.Match[str]) -> str:
        words = ["ansible-playbook", *(word for inventory in inventories for word in ("-i", inventory))]
        words.append(f"{playbooks}/{match[1]}.yml" if playbooks else f"nodemend.k8s.{match[1]}")
        return shlex.join([*words, *(["--limit", limit_argument(nodes)] if nodes else [])])

    return _COMMAND.sub(fitted, text)
