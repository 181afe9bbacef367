"""What an export knows of each host. The next one starts from it, and it holds no secret."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from .state import Variables

_FORMAT = 1


@dataclass
class HostRecord:
    """In its variables a certificate is a path, and a secret is a mapping with `reference`."""

    engines: list[str] = field(default_factory=list)  # none, if the host has not been exported
    portable: Variables = field(default_factory=dict)
    own: Variables = field(default_factory=dict)
    references: dict[str, str] = field(default_factory=dict)  # their names, by purpose
    certificates: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)

    @property
    def is_exported(self) -> bool:
        return bool(self.engines)


@dataclass
class Record:
    hosts: dict[str, HostRecord] = field(default_factory=dict)
    # Of every reference so far, by name. A vault may still hold one, so none is given out twice.
    purposes: dict[str, str] = field(default_factory=dict)

    @property
    def certificates(self) -> set[str]:
        return {path for host in self.hosts.values() for path in host.certificates}

    def as_text(self) -> str:
        """Return JSON with a line for each group of hosts that are alike."""
        names_by_host: dict[str, list[str]] = {}
        for name in sorted(self.hosts):
            names_by_host.setdefault(json.dumps(vars(self.hosts[name])), []).append(name)
        lines = [json.dumps({"format": _FORMAT, "purposes": dict(sorted(self.purposes.items()))})]
        lines += [f"[{json.dumps(names)}, {host}]" for host, names in names_by_host.items()]
        return "[" + ",\n".join(lines) + "]\n"

    @classmethod
    def parse(cls, text: str) -> Record | None:
        try:
            head, *groups = json.loads(text)
            hosts = {name: HostRecord(**host) for names, host in groups for name in names}
            return cls(hosts, dict(head["purposes"])) if head["format"] == _FORMAT else None
        except (ValueError, TypeError, KeyError):
            return None
