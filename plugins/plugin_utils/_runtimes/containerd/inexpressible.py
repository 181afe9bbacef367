"""containerd's settings for pulls that no route shows, and that no variable can express."""

from __future__ import annotations

from collections.abc import Iterator

from .hosts import Hosts
from .reading import Reading
from .schema import REGISTRY


def in_config(reading: Reading) -> Iterator[tuple[str, str]]:
    if reading.config.get((*REGISTRY, "headers")):
        yield "HTTP headers for every registry", reading.config.layout.config
    for host in sorted(reading.auth.hosts):
        if reading.auth.has_token(host):
            yield "a login by token", host


def in_hosts_files(hosts: Hosts) -> Iterator[tuple[str, str]]:
    for _name, file in hosts.accepted_files():
        for entry in file.entries:
            if "pull" not in entry.capabilities:
                yield "a host whose `capabilities` lack `pull`", file.path
            if len(entry.client_files) > 1:
                yield "more than one client certificate for a host", file.path
            if entry.fields.get("dial_timeout"):
                yield "`dial_timeout`", file.path
